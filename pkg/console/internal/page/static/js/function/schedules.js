// Lists, adds, changes and deletes a function's schedules.

import { pathOf, request } from "../lib/api.js";
import { h, uniqueId } from "../lib/dom.js";
import { localTime } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { confirmDeletion, notify, perform, Trouble, waiting } from "../parts/feedback.js";
import { field, form, input, methods, nameRule, select } from "../parts/forms.js";
import { cancelButton, card, openDialog, table } from "../parts/layout.js";

/** @typedef {import("../lib/types.js").Schedule} Schedule */

const presets = { "*/5 * * * *": "Every five minutes", "0 * * * *": "Every hour", "0 3 * * *": "Every day at 03:00 UTC", "0 9 * * 1": "Mondays at 09:00 UTC" };

/** @param {import("../screens/function.js").Subject} subject */
export function schedulesTab(subject) {
  const list = table("Schedules", ["Name", "Cron", "Call", "Next runs, in your time", "Actions"]);
  const [loading, none] = [waiting("Loading the schedules…"), h("p", { class: "muted", hidden: true }, "None yet. Add one, and Fission calls the function on time.")];
  const trouble = new Trouble("The list is not up to date");
  const add = h("button", { class: "primary", onclick: () => edit() }, "Add schedule");
  list.element.hidden = true;

  /** @param {Schedule} [schedule] */
  const edit = (schedule) => openForm(subject.fn.name, schedule, refresh);
  /** @param {Schedule} schedule */
  const remove = ({ name }) => confirmDeletion({
    title: `Delete the schedule ${name}?`, consequence: "The function stays, and is no longer called at these times.",
    work: () => request("DELETE", pathOf("timetriggers", name)).then(refresh),
    done: () => {
      notify(`Deleted ${name}.`);
      add.focus();
    },
  });
  /** @param {Schedule} one */
  const rowOf = (one) => [
    h("span", { class: "name" }, one.name),
    h("code", {}, one.cron),
    h("code", {}, `${one.method} ${one.subpath}`),
    one.next_runs.length > 0 ? h("ul", { class: "plain" }, ...one.next_runs.map((at) => h("li", {}, h("time", { datetime: at }, localTime(at))))) : "Never",
    h("div", { class: "actions" },
      h("button", { "aria-label": `Edit ${one.name}`, "data-key": `edit ${one.name}`, onclick: () => edit(one) }, "Edit"),
      h("button", { class: "danger", "aria-label": `Delete ${one.name}`, "data-key": `delete ${one.name}`, onclick: () => remove(one) }, "Delete")),
  ];

  const element = card("Schedules", trouble.element, loading, none, list.element, h("div", { class: "actions" }, add));
  const refresh = poll({
    signal: subject.signal, pause: () => 5000, report: trouble.report,
    load: (signal) => request("GET", `${subject.path}/timetriggers`, { signal }),
    show: (/** @type {Schedule[]} */ schedules) => {
      loading.remove();
      [none.hidden, list.element.hidden] = [schedules.length > 0, schedules.length === 0];
      list.show(schedules.map(rowOf));
    },
  });
  return element;
}

/**
 * @param {string} functionName
 * @param {Schedule | undefined} schedule The one to change, if any.
 * @param {() => Promise<void>} refresh
 */
function openForm(functionName, schedule, refresh) {
  const presetsId = uniqueId();
  const name = input({ ...nameRule, maxlength: 63, value: schedule?.name });
  const cron = input({ required: true, list: presetsId, placeholder: "*/5 * * * *", value: schedule?.cron });
  const method = select([...new Set([schedule?.method ?? "POST", ...methods])]);
  const subpath = input({ required: true, value: schedule?.subpath ?? "/" });
  const trouble = new Trouble("The schedule was not saved");
  const button = h("button", { class: "primary" }, "Save");

  const save = () => perform(button, "Saving…", trouble, async () => {
    const body = { name: name.value, functionName, cron: cron.value, method: method.value, subpath: subpath.value };
    await (schedule ? request("PUT", pathOf("timetriggers", schedule.name), { body }) : request("POST", "timetriggers", { body }));
    dialog.close();
    notify(`Saved ${body.name}.`);
    refresh();
  });
  const dialog = openDialog(schedule ? `Edit ${schedule.name}` : "Add schedule",
    form(save,
      !schedule && field("Name", name, nameRule.title),
      field("Cron", cron, "Minute, hour, day, month and weekday, in UTC. Or one like @every 1h."),
      h("datalist", { id: presetsId }, ...Object.entries(presets).map(([value, label]) => h("option", { value, label }))),
      h("div", { class: "columns" }, field("Method", method), field("Path", subpath)),
      trouble.element,
      h("div", { class: "actions" }, cancelButton(), button)));
}
