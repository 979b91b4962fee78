// Splits a function's calls between its current release and another.

import { write } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { readReleases } from "../lib/releases.js";
import { hasRole } from "../lib/roles.js";
import { notify, perform, Trouble } from "../parts/feedback.js";
import { field, form, input, offerOptions } from "../parts/forms.js";
import { card } from "../parts/layout.js";

/** @param {import("../screens/function.js").Subject} subject */
export function trafficCard(subject) {
  const [release, percent] = [h("select"), input({ type: "number", min: 0, max: 100, required: true, value: 10 })];
  const [bar, summary] = [h("progress", { class: "split", max: 100, "aria-hidden": "true" }), h("p", { role: "status" })];
  const trouble = new Trouble("The traffic was not changed");
  const apply = h("button", { class: "primary" }, "Split");
  const end = h("button", { type: "button" }, "End the split");
  const second = () => subject.releases.find((one) => !one.current && one.traffic > 0);

  /**
   * @param {HTMLButtonElement} button
   * @param {{release: number, percent: number}} body
   */
  const send = (button, body) => perform(button, "Applying…", trouble, async () => {
    const tookEffect = async () => (await readReleases(subject.fn.name)).some(({ number, traffic }) => number === body.release && traffic === body.percent);
    await write("PUT", `${subject.path}/traffic`, { body, etag: subject.fn.etag }, tookEffect).finally(subject.refresh);
    notify(`Release ${body.release} takes ${body.percent}% of the calls.`);
    if (button.hidden) apply.focus();
  });
  end.onclick = () => send(end, { release: second()?.number ?? 0, percent: 0 });
  const fields = form(() => send(apply, { release: Number(release.value), percent: percent.valueAsNumber }),
    h("div", { class: "inline-fields" }, field("Other release", release), field("Its share, in percent", percent), apply, end), trouble.element);
  const canEdit = hasRole(subject.caller, "developer");
  const element = card("Traffic", summary, bar, canEdit && fields);

  function show() {
    const [other, current] = [second(), subject.fn.release];
    const candidates = subject.releases.filter((one) => !one.current && ["ready", "live"].includes(one.state));
    element.hidden = candidates.length === 0;
    offerOptions(release, candidates.map(({ number }) => [String(number), `Release ${number}`]), String(other?.number));
    // A field follows its default value until the user types in it.
    percent.defaultValue = String(other?.traffic ?? 10);
    [bar.hidden, end.hidden, bar.value] = [!other, !other, 100 - (other?.traffic ?? 0)];
    fill(summary, other
      ? `Release ${current} takes ${100 - other.traffic}% of the calls, and release ${other.number} takes ${other.traffic}%.`
      : `Release ${current} takes all calls.${canEdit ? " Give another a share, to try it on real ones." : ""}`);
  }
  subject.changes.addEventListener("read", show);
  show();
  return element;
}
