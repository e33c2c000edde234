// A `%%dag` cell beside its lab: it numbers the lines, and marks the line of a task or an error.

const DAG_CELL = /^\s*%%dag\b/;
const PLACE = /\bCell, line (\d+)(?: to (\d+))?/; // as an error has it, and as panel.js sends it

export function pairCells(panel, { Decoration, EditorView }) {
  const notebook = panel.content;
  const marked = new WeakMap(); // the numbers of the first and the last line, by editor

  function markedLines(view) {
    const [[first, last], { doc }] = [marked.get(view), view.state];
    const numbers = Array.from({ length: Math.min(last, doc.lines) - first + 1 }, (_, n) => first + n);
    return numbers.map((number) => doc.line(number));
  }

  function marks(view) {
    const mark = Decoration.line({ class: "trigger-lab-line" });
    return Decoration.set(markedLines(view).map(({ from }) => mark.range(from)));
  }

  async function markLines(cell, place) {
    await cell.ready; // a cell far down the page is built later
    const view = cell.editor?.editor;
    if (!view) return;
    const [isNew, [, first, last = first]] = [!marked.has(view), place.match(PLACE) ?? []];
    marked.set(view, [Number(first), Number(last)]);
    if (isNew) cell.editor.injectExtension(EditorView.decorations.of(marks));
    view.dispatch({});
    const [line] = markedLines(view);
    if (!line || cell.model.isDirty) return;
    // Only the editor scrolls, so that the lab stays under the pointer.
    const [{ top }, { scrollTop, clientHeight }] = [view.lineBlockAt(line.from), view.scrollDOM];
    if (top < scrollTop || top + 60 > scrollTop + clientHeight) {
      view.scrollDOM.scrollTop = top - clientHeight / 3;
    }
  }

  function showOutputs(cell) {
    const outputs = cell.model.outputs.toJSON();
    // It stays while the cell runs again, so that nothing jumps.
    if (outputs.length) cell.addClass("trigger-lab-shown");
    markLines(cell, outputs.find((output) => output.evalue)?.evalue ?? "");
  }

  const known = new WeakSet();
  function look() {
    for (const cell of notebook.widgets.filter(({ model }) => model?.type === "code")) {
      const isDag = DAG_CELL.test(cell.model.sharedModel.getSource());
      cell.toggleClass("trigger-lab-dag", isDag);
      if (!isDag) continue;
      if (!cell.editorConfig.lineNumbers) cell.updateEditorConfig({ lineNumbers: true, lineWrap: true });
      if (known.has(cell)) continue;
      known.add(cell);
      cell.model.outputs.changed.connect(() => showOutputs(cell), cell);
      cell.node.addEventListener("trigger-lab-place", ({ detail }) => markLines(cell, detail));
      showOutputs(cell);
    }
  }
  notebook.modelContentChanged.connect(look);
  panel.context.ready.then(look);
}
