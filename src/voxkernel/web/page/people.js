// The People screen: who is enrolled, and what can be done about each of them.

import { call, find } from "./api.js";
import { askText, confirmed } from "./dialog.js";
import { $, draw, el } from "./dom.js";
import { typed, visit } from "./fields.js";
import { KINDS, count, moment, score, seconds } from "./format.js";
import { chosenGroup, groupNames, offerGroups } from "./groups.js";
import { history, readHistory } from "./history.js";
import { attempt, change } from "./state.js";
import { actions, button, empty, facts, hint, message, notice } from "./widgets.js";

const PAGE = 30;

const [filter, group, heading] = ["people-filter", "people-group", "person-name"].map($);
const recordOf = (name) => ({ name, person: null, entries: [], earlier: false, told: null });
let listing = { people: null, more: false, told: null }; // of one search
let record = recordOf(null); // of the person who is open

export function setUp() {
  for (const input of [filter, group]) input.addEventListener("input", search);
}

export function enter() {
  record = recordOf(record.name);
}

export async function refresh() {
  const before = record;
  await attempt(before, "told", () => Promise.all([offerGroups(group), before.name && read(before)]));
  const { people } = await search();
  if (record === before && !record.person && people?.length) await open(people[0].name);
}

async function search() {
  const own = (listing = { search: typed(filter), group: chosenGroup(group), people: null, more: false, told: null });
  await readMore(own);
  return own;
}

function readMore(own) {
  return attempt(own, "told", async () => {
    const held = own.people ?? [];
    const page = await call("GET", ["speakers"], {
      search: own.search,
      group: own.group,
      after: held.at(-1)?.name,
      limit: PAGE + 1,
    });
    change(own, { people: [...held, ...page.slice(0, PAGE)], more: page.length > PAGE, told: null });
  });
}

function open(name) {
  const own = (record = recordOf(name));
  change(own);
  return attempt(own, "told", () => read(own));
}

async function read(own) {
  const person = await find(["speakers", own.name]);
  change(own, { person, ...(person && (await readHistory(own.name))) });
}

export function render() {
  const { people, more, told } = listing;
  const own = listing;
  draw($("people-count"), told ? notice(told) : people && hint(count(people.length, "name") + (more ? " so far" : "")));
  draw(
    $("people-list"),
    people?.length && el("ul", { class: "rows" }, people.map(row)),
    more && button("Show more names", () => readMore(own)),
  );
  draw(heading, record.person?.name ?? "History");
  draw($("person-result"), notice(record.told));
  draw(
    $("person"),
    record.person ? details(record) : !record.told && empty("Choose a person, and their history will appear here."),
  );
}

const kinds = (person) => person.systems.map((each) => KINDS[each]).join(", ");

function row(person) {
  const choose = async () => {
    await open(person.name);
    heading.focus();
  };
  const marks = [person.locked_until && "Locked", person.unfinished && "Unfinished"].filter(Boolean);
  const label = [
    el(
      "span",
      {},
      person.name,
      marks.map((mark) => el("span", { class: "badge" }, mark)),
    ),
    el("span", { class: "hint" }, `${kinds(person)} · ${seconds(person.speech_seconds)}`),
  ];
  return el(
    "li",
    { "data-key": person.name },
    button(label, choose, { "data-key": "", "aria-current": person.name === record.name && "true" }),
  );
}

function details(own) {
  const { person } = own;
  const { name, locked_until: until, more_speech_seconds: missing, trend } = person;
  const unlock = () => alter(own, "Unlocked", () => call("POST", ["speakers", name, "unlock"]));
  const finish = () => {
    $("enrol-speech").checked = true;
    visit("enrol", name);
  };
  const unfinished = message(
    "warn",
    "The enrolment is unfinished",
    `It needs about ${Math.ceil(missing)} s more of speech. Until then, they are turned away more often.`,
  );
  const content = [
    until && notice(message("bad", "Locked", `Until ${moment(until)}.`), actions(button("Unlock", unlock))),
    person.unfinished && notice(unfinished, actions(button("Finish it", finish))),
    facts({
      "Verified by": kinds(person),
      Speech: seconds(person.speech_seconds),
      "Rejections in a row": String(person.rejections),
      Groups: person.groups.join(", ") || "None",
      Model: person.enrol_again ? `${person.model}, outdated: enrol again` : person.model,
    }),
    history(own),
    trend && hint(`Accepted scores have gone from ${score(trend.earlier)} to ${score(trend.recent)}.`),
    groupControls(own),
    controls(own),
  ];
  return el("div", { class: "stack", "data-key": name }, content);
}

/** Make a change, and show the person and the list as they then are. */
function alter(own, done, request) {
  return attempt(own, "told", async () => {
    await request();
    change(own, { told: message("good", done) });
    await Promise.all([read(own), offerGroups(group).then(search)]);
  });
}

function groupControls(own) {
  const { name, groups } = own.person;
  const join = () =>
    attempt(own, "told", async () => {
      const joined = await askText(`Put ${name} in a group`, {
        label: "Group",
        verb: "Add",
        suggestions: await groupNames(),
      });
      if (joined)
        await alter(own, `${name} is in ${joined}`, () => call("POST", ["speakers", name, "join"], { group: joined }));
    });
  const leave = (left) =>
    button(`Take out of ${left}`, () =>
      alter(own, `${name} is out of ${left}`, () => call("POST", ["speakers", name, "leave"], { group: left })),
    );
  return actions(button("Put in a group", join), groups.map(leave));
}

function controls(own) {
  const { name, versions } = own.person;
  const latest = versions.at(-1);
  const undo = async () =>
    (await confirmed(`Undo the last update of ${name}?`, "Undo it")) &&
    alter(own, "Undone", () => call("POST", ["speakers", name, "rollback"], { version: latest.number }));
  const erase = async () =>
    (await confirmed(`Delete ${name}, with all history and taught words?`, "Delete")) &&
    alter(own, `${name} is deleted`, () => call("DELETE", ["speakers", name]));
  return actions(
    versions.filter((each) => each.system === latest.system).length > 1 && button("Undo the last update", undo),
    button("Delete this person", erase, { class: "danger" }),
  );
}
