// The code editor, which is CodeMirror.

import { drafts } from "../lib/drafts.js";
import { h } from "../lib/dom.js";
import { languageOf } from "../lib/languages.js";

/** It keeps what is typed as a draft, until that is settled or discarded. */
export class Editor {
  #area = h("textarea", { "aria-label": "Code", spellcheck: "false", rows: 18 });
  element = h("div", { class: "editor" }, this.#area);
  /** @type {CodeMirror.Editor | undefined} */
  #view;
  #key = "";
  #original = "";

  /** @param {{submit: () => void, changed: () => void}} listeners */
  constructor({ submit, changed }) {
    const edited = () => {
      if (this.value === this.#original) drafts.delete(this.#key);
      else drafts.set(this.#key, this.value);
      changed();
    };
    if (!("CodeMirror" in window)) {
      this.#area.oninput = edited;
      this.element.append(h("p", { class: "hint" }, "The editor did not load, so there is no highlighting. Reload the page; if it lasts, tell your operator."));
      return;
    }
    /** @type {CodeMirror.Editor} */
    const view = CodeMirror((wrapper) => this.#area.replaceWith(wrapper), {
      lineNumbers: true, matchBrackets: true, autoCloseBrackets: true, dragDrop: false, screenReaderLabel: "Code", inputStyle: "contenteditable",
      extraKeys: {
        Tab: () => view.execCommand(view.somethingSelected() ? "indentMore" : view.getOption("indentWithTabs") ? "insertTab" : "insertSoftTab"),
        "Shift-Tab": "indentLess",
        // Or Tab would trap the keyboard.
        Esc: () => leave.focus(),
        "Ctrl-S": submit, "Cmd-S": submit, "Ctrl-/": "toggleComment", "Cmd-/": "toggleComment",
      },
    });
    const leave = h("p", { class: "hint", tabindex: -1 }, "Tab indents, Esc leaves the editor, and Ctrl+S or ⌘S deploys.");
    // Going backwards, Shift+Tab must not land in the editor again.
    leave.onkeydown = (event) => {
      if (event.key !== "Tab" || !event.shiftKey) return;
      view.setOption("tabindex", -1);
      setTimeout(() => view.setOption("tabindex", 0));
    };
    view.setOption("tabindex", 0);
    Object.assign(view.getInputField(), { role: "textbox", ariaMultiLine: "true" });
    this.element.append(leave);
    view.on("change", edited);
    // It cannot measure its text while it is hidden.
    new ResizeObserver(() => view.refresh()).observe(this.element);
    this.#view = view;
  }

  get value() {
    return this.#view?.getValue() ?? this.#area.value;
  }

  get edited() {
    return drafts.has(this.#key);
  }

  /**
   * Shows the key's draft if there is one, and otherwise the code.
   * @param {string} key
   * @param {string} language
   * @param {string} code
   */
  open(key, language, code) {
    const { mode, indent, tabs } = languageOf(language);
    this.#view?.setOption("mode", mode);
    this.#view?.setOption("indentUnit", indent);
    this.#view?.setOption("tabSize", indent);
    this.#view?.setOption("indentWithTabs", Boolean(tabs));
    const another = key !== this.#key;
    // An editor gives every line the same ending.
    [this.#key, this.#original] = [key, code.replaceAll(/\r\n?/g, "\n")];
    if (drafts.get(key) === this.#original) drafts.delete(key);
    const text = drafts.get(key) ?? this.#original;
    if (text !== this.value) {
      this.#area.value = text;
      this.#view?.setValue(text);
    }
    if (another) this.#view?.clearHistory();
  }

  discard() {
    drafts.delete(this.#key);
    this.#area.value = this.#original;
    this.#view?.setValue(this.#original);
  }
}
