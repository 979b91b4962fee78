// The code editor, which is CodeMirror.

import { h } from "../lib/dom.js";
import { languageOf } from "../lib/languages.js";

export class Editor {
  #area = h("textarea", { "aria-label": "Code", spellcheck: "false", rows: 18 });
  element = h("div", { class: "editor" }, this.#area);
  /** @type {CodeMirror.Editor | undefined} */
  #view;
  /** @type {Map<string, CodeMirror.Doc>} Each file keeps its cursor and what can be undone. */
  #documents = new Map();
  #lineEnd = "\n";
  #showing = false;

  /** @param {{readOnly: boolean, submit: () => void, changed: (text: string) => void}} how */
  constructor({ readOnly, submit, changed }) {
    const edited = () => this.#showing || changed((this.#view?.getValue() ?? this.#area.value).replaceAll("\n", this.#lineEnd));
    if (!("CodeMirror" in window)) {
      this.#area.oninput = edited;
      this.#area.readOnly = readOnly;
      this.element.append(h("p", { class: "hint" }, "The editor did not load, so there is no highlighting. Reload the page; if it lasts, tell your operator."));
      return;
    }
    /** @type {CodeMirror.Editor} */
    const view = CodeMirror((wrapper) => this.#area.replaceWith(wrapper), {
      readOnly, lineNumbers: true, matchBrackets: true, autoCloseBrackets: true, dragDrop: false, screenReaderLabel: "Code", inputStyle: "contenteditable",
      extraKeys: {
        Tab: () => view.execCommand(view.somethingSelected() ? "indentMore" : view.getOption("indentWithTabs") ? "insertTab" : "insertSoftTab"),
        "Shift-Tab": "indentLess",
        // Or Tab would trap the keyboard.
        Esc: () => leave.focus(),
        "Ctrl-S": submit, "Cmd-S": submit, "Ctrl-/": "toggleComment", "Cmd-/": "toggleComment",
      },
    });
    const leave = h("p", { class: "hint", tabindex: -1 }, readOnly ? "The code is read-only. Esc leaves the editor." : "Tab indents, Esc leaves the editor, and Ctrl+S or ⌘S deploys.");
    // Going backwards, Shift+Tab must not land in the editor again.
    leave.onkeydown = (event) => {
      if (event.key !== "Tab" || !event.shiftKey) return;
      view.setOption("tabindex", -1);
      setTimeout(() => view.setOption("tabindex", 0));
    };
    view.setOption("tabindex", 0);
    Object.assign(view.getInputField(), { role: "textbox", ariaMultiLine: "true", ariaReadOnly: String(readOnly) });
    this.element.append(leave);
    view.on("change", edited);
    // It cannot measure its text while it is hidden.
    new ResizeObserver(() => view.refresh()).observe(this.element);
    this.#view = view;
  }

  /**
   * @param {string} file
   * @param {string} language
   * @param {string} text
   */
  show(file, language, text) {
    // An editor gives every line the same ending. A file gets its own back, or each of its lines would count as changed.
    this.#lineEnd = text.includes("\r\n") ? "\r\n" : "\n";
    const lines = text.replaceAll(/\r\n?/g, "\n");
    const view = this.#view;
    if (!view) {
      if (this.#area.value !== lines) this.#area.value = lines;
      return;
    }
    const { mode, indent, tabs } = languageOf(language);
    const doc = this.#documents.get(file) ?? CodeMirror.Doc(lines, mode);
    this.#documents.set(file, doc);
    this.#showing = true;
    if (view.getDoc() !== doc) view.swapDoc(doc);
    if (doc.getValue() !== lines) doc.setValue(lines);
    this.#showing = false;
    // Setting the mode highlights the whole file anew.
    if (view.getOption("mode") !== mode) view.setOption("mode", mode);
    view.setOption("indentUnit", indent);
    view.setOption("tabSize", indent);
    view.setOption("indentWithTabs", Boolean(tabs));
  }

  focus() {
    (this.#view ?? this.#area).focus();
  }
}
