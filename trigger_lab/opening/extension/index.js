// The entry of the JupyterLab extension. After a change in this folder, build it again:
// docs/contributing.md has the commands.

import { Decoration, EditorView } from "@codemirror/view";
import { CodeCell } from "@jupyterlab/cells";
import { INotebookTracker, NotebookActions } from "@jupyterlab/notebook";
import { ServerConnection } from "@jupyterlab/services";
import { Widget } from "@lumino/widgets";
import { guard } from "./guard.js";

// A plugin of its own, so that it works even if the server's extension is off.
const guarding = {
  id: "trigger-lab:guard",
  autoStart: true,
  requires: [INotebookTracker],
  activate(_app, notebooks) {
    notebooks.forEach(guard);
    notebooks.widgetAdded.connect((_, panel) => guard(panel));
  },
};

// Its code comes from the Python package, so it always fits the server, and needs no build.
const opening = {
  id: "trigger-lab:opening",
  autoStart: true,
  requires: [INotebookTracker],
  async activate(app, notebooks) {
    const url = `${app.serviceManager.serverSettings.baseUrl}trigger-lab`;
    const { start } = await import(/* webpackIgnore: true */ `${url}/static/opening.js`);
    const library = { CodeCell, Decoration, EditorView, NotebookActions, ServerConnection, Widget };
    start(url, app, notebooks, library);
  },
};

export default [guarding, opening];
