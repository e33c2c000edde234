// Keeps the code that a learner types: it saves the notebook, and lets a panel fill its own cell.

const ANSWER = /^\s*%%dag .*--exercise/;
const LEAVING = ["filemenu:shutdown", "filemenu:logout", "hub:logout", "hub:control-panel"];

const sourcesOf = (model) => [...model.cells].map((cell) => cell.sharedModel.getSource());

// JupyterLab saves only every two minutes, and stops its server without asking.
export async function keepSaved(panel, app, NotebookActions) {
  const { context, model } = panel;
  const text = () => JSON.stringify(sourcesOf(model));
  await context.ready;
  let saved = text();
  let saving = saved;
  context.saveState.connect((_, state) => {
    if (state === "started") saving = text();
    if (state === "completed") saved = saving;
  }, panel);

  function hasWork() {
    if (panel.isDisposed || !context.contentsModel?.writable || text() === saved) return false;
    return panel.hasClass("trigger-lab-lesson") || sourcesOf(model).some((s) => ANSWER.test(s));
  }
  // One at a time, or the second would take the first for a change on disk.
  // JupyterLab itself tells the learner if saving fails.
  let queue = Promise.resolve();
  function save() {
    queue = queue.then(() => hasWork() && context.save()).catch(() => null);
  }

  NotebookActions.executionScheduled.connect((_, { notebook }) => {
    if (notebook.model === model) save();
  }, panel);
  panel.node.addEventListener("click", ({ target }) => {
    if (target.closest(".trigger-lab [data-act=check]")) save();
  });
  app.commands.commandExecuted.connect((_, { id }) => LEAVING.includes(id) && save(), panel);
  window.addEventListener("blur", save); // such as for the terminal that runs the server
  panel.disposed.connect(() => window.removeEventListener("blur", save));
}

// panel.js sends this event. To cancel it says that the cell has the text.
export function fillCells(panel) {
  panel.node.addEventListener("trigger-lab-fill", (event) => {
    const notebook = panel.content;
    const index = notebook.widgets.findIndex((cell) => cell.node.contains(event.target));
    const text = notebook.widgets[index]?.model.sharedModel;
    if (!text || !ANSWER.test(text.getSource())) return; // other cells hold more than an answer
    event.preventDefault();
    text.undoManager?.stopCapturing(); // so that Ctrl+Z takes back just this
    text.setSource(event.detail);
    notebook.activeCellIndex = index;
    notebook.mode = "edit";
  });
}
