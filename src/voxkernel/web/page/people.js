// Who is enrolled, and each profile's history.

import { call } from "./api.js";
import { $, actions, button, confirmed, el, empty, facts, fill, hint, notice, table } from "./dom.js";
import { capital, count, moment, score, seconds } from "./format.js";
import { reporting } from "./refusals.js";

const LISTED = 30;
const KINDS = { speaker: "Any words", passphrase: "Pass-phrase", prompts: "Challenges" };
const CAUSES = { enroll: "Enrolled", append: "Speech added", supervised: "Adapted on request", unsupervised: "Adapted" };

const [filter, heading, result] = ["people-filter", "person-name", "person-result"].map($);
let people = [];
let chosen = null;

export function setUp() {
  filter.addEventListener("input", list);
}

export function show() {
  fill(result);
  return reporting(result, refresh);
}

async function refresh() {
  people = await call("GET", ["speakers"]);
  if (!people.some((person) => person.name === chosen)) chosen = people[0]?.name ?? null;
  await open();
}

async function open() {
  list();
  const person = chosen && (await call("GET", ["speakers", chosen]));
  fill(heading, person?.name ?? "History");
  fill($("person"), person ? history(person) : empty("Enrol a voice, and its history will appear here."));
}

function list() {
  const wanted = filter.value.trim().normalize().toLowerCase();
  const found = people.filter((person) => person.name.toLowerCase().includes(wanted));
  const more = found.length > LISTED ? `, of which the first ${LISTED} are listed` : "";
  fill($("people-count"), `${count(found.length, "name")}${more}`);
  fill($("people-list"), found.slice(0, LISTED).map(row));
}

function row(person) {
  const about = `${person.locked_until ? "Locked · " : ""}${kind(person)} · ${seconds(person.speech_seconds)}`;
  const choose = async () => {
    chosen = person.name;
    fill(result);
    await reporting(result, open);
    heading.focus();
  };
  const label = [el("span", {}, person.name), el("span", { class: "hint" }, about)];
  return el("li", {}, button(label, choose, person.name === chosen ? { "aria-current": "true" } : {}));
}

const kind = (person) => person.systems.map((each) => KINDS[each]).join(", ");

function history(person) {
  const versions = person.versions.map((each) => [
    `${each.number}. ${CAUSES[each.cause] ?? each.cause}`,
    moment(each.time),
    seconds(each.speech_seconds),
  ]);
  const attempts = person.attempts.map((each) => [
    capital(each.outcome) + (each.verb === "identify" ? " in a search" : ""),
    moment(each.time),
    score(each.threshold),
    score(each.score),
  ]);
  return [
    person.locked_until && notice("bad", "Locked", `Until ${moment(person.locked_until)}.`),
    facts({
      "Verified by": kind(person),
      Speech: seconds(person.speech_seconds),
      "Rejections in a row": String(person.rejections),
      Model: person.enrol_again ? `${person.model}, outdated: enrol again` : person.model,
    }),
    table("Versions of the voiceprint", ["Change", "When", "Speech"], versions.reverse()),
    attempts.length
      ? table("Latest attempts", ["Outcome", "When", "Threshold", "Score"], attempts.reverse())
      : hint("Nobody has tried this name yet."),
    person.trend && hint(`Accepted scores have gone from ${score(person.trend.earlier)} to ${score(person.trend.recent)}.`),
    controls(person),
  ];
}

function controls({ name, rejections, versions }) {
  const change = async (method, verb, done, options) => {
    await reporting(result, async () => {
      await call(method, ["speakers", name, ...verb], options);
      await refresh();
      fill(result, notice("good", done));
    });
    heading.focus();
  };
  const undo = async () =>
    (await confirmed(`Undo the last update of ${name}?`, "Undo it")) &&
    change("POST", ["rollback"], "Undone", { version: versions[0].number }); // they are listed latest first
  const erase = async () =>
    (await confirmed(`Delete ${name}, with all history and taught words?`, "Delete")) && change("DELETE", [], `${name} is deleted`);
  return actions(
    rejections > 0 && button("Unlock", () => change("POST", ["unlock"], "Unlocked")),
    versions.length > 1 && button("Undo the last update", undo),
    button("Delete this person", erase, { class: "danger" }),
  );
}
