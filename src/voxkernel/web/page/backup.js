// All of one person's words at once: save a copy, bring one back, or erase them.

import { confirmed } from "./dialog.js";
import { el } from "./dom.js";
import { count } from "./format.js";
import { attempt } from "./state.js";
import { edit, request, reread } from "./vocabulary.js";
import { message } from "./widgets.js";

export function saveCopy(vocabulary) {
  return attempt(vocabulary, "listing", async () => {
    const href = URL.createObjectURL(await request(vocabulary, "GET", ["export"]));
    el("a", { href, download: `${vocabulary.user}.words` }).click();
  });
}

export function chooseCopy(vocabulary) {
  const chooser = el("input", { type: "file" });
  chooser.addEventListener("change", () => restore(vocabulary, chooser.files[0]));
  chooser.click();
}

async function restore(vocabulary, file) {
  const { user, words } = vocabulary;
  const replace = words.length > 0;
  if (replace && !(await confirmed(`Replace all the words of ${user} with those in ${file.name}?`, "Replace them")))
    return;
  await edit(vocabulary, "listing", async () => {
    const brought = await request(vocabulary, "POST", ["import"], { file: [file], replace });
    await reread(vocabulary);
    return message("good", `${user} has ${count(brought.words, "word")} from ${file.name}`);
  });
}

export async function erase(vocabulary) {
  if (!(await confirmed(`Erase all the words of ${vocabulary.user}?`, "Erase them"))) return;
  await edit(vocabulary, "listing", async () => {
    await request(vocabulary, "DELETE", []);
    await reread(vocabulary);
    return message("good", `The words of ${vocabulary.user} are erased`);
  });
}
