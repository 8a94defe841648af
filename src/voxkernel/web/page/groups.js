// The groups that people are in, for the screens that can be limited to one.

import { call } from "./api.js";
import { offer } from "./fields.js";

export const groupNames = async () => (await call("GET", ["groups"])).map((group) => group.name);

export async function offerGroups(select) {
  const names = await groupNames();
  offer(select, [["", "Everybody"], ...names.map((name) => [name, name])]);
  select.closest("label").hidden = !names.length;
}

/** For a query, where `undefined` is everybody. */
export const chosenGroup = (select) => select.value || undefined;
export const among = (group) => (group ? `in ${group}` : "among everybody");
