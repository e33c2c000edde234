// The kit brings anywidget, which runs the scripts in a notebook's saved widget state as soon as
// it opens, trusted or not. So that state is dropped, unless the user is known to trust it.

const WIDGET = "application/vnd.jupyter.widget-view+json";

export function guard({ context, model }) {
  const check = () => dropSavedScripts(model);
  context.ready.then(check);
  // Reloading from disk brings the state back. The check waits until the cells are in place too.
  model.metadataChanged.connect((_, { key }) => key === "widgets" && queueMicrotask(check));
}

function dropSavedScripts(model) {
  if (!JSON.stringify(model.getMetadata("widgets"))?.includes("anywidget")) return;
  if (isTrusted(model)) return;
  const wasDirty = model.dirty;
  model.deleteMetadata("widgets");
  model.dirty = wasDirty;
}

// Trusted cells alone prove nothing. JupyterLab adds one to an empty notebook, and the server
// signs any notebook without rich output when it saves or copies it. A cell that shows a widget
// is trusted only if the user ran it, or trusted the notebook.
function isTrusted(model) {
  const code = [...model.cells].filter((cell) => cell.type === "code");
  const outputs = code.flatMap((cell) => cell.outputs.toJSON());
  return code.every((cell) => cell.trusted === true) && outputs.some(showsWidget);
}

function showsWidget({ output_type, data }) {
  return ["display_data", "execute_result"].includes(output_type) && Boolean(data?.[WIDGET]);
}
