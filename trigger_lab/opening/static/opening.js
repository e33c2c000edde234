// Brings an opened lesson to life. plan.py decides what may run, and writes every sentence.

import { fillCells, keepSaved } from "./answers.js";
import { pairCells } from "./beside.js";

const WIDGET = "application/vnd.jupyter.widget-view+json";
const STILL = "Run this cell to see the live panel."; // panel.py saves this with every panel
const NOT_LIVE = `${STILL} For all panels, choose Run > Run All Cells.`;
let url, CodeCell, NotebookActions, ServerConnection, Widget;

export function start(address, app, notebooks, library) {
  url = address;
  ({ CodeCell, NotebookActions, ServerConnection, Widget } = library);
  const style = { rel: "stylesheet", href: `${url}/static/opening.css` };
  document.head.append(Object.assign(document.createElement("link"), style));

  const known = new WeakSet(); // two views of one file share their cells
  function watch(panel) {
    fillCells(panel);
    pairCells(panel, library);
    if (known.has(panel.context)) return;
    known.add(panel.context);
    keepSaved(panel, app, NotebookActions);
    new Lesson(panel).open();
  }
  notebooks.forEach(watch);
  notebooks.widgetAdded.connect((_, panel) => watch(panel));
}

async function ask(path, body) {
  const request = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const settings = ServerConnection.makeSettings();
  const response = await ServerConnection.makeRequest(`${url}/${path}`, request, settings);
  if (!response.ok) throw await ServerConnection.ResponseError.create(response);
  return response.json();
}

const sourceOf = (cell) => cell.model.sharedModel.getSource();

// A kernel signs its replies with an id that changes when it restarts. Just after a restart, a
// request can get lost, so ask until one is answered.
function lifeOf(kernel, isOver) {
  return new Promise((resolve) => {
    const timer = setInterval(() => (isOver() ? clearInterval(timer) : request()), 3000);
    async function request() {
      const reply = await kernel.requestKernelInfo().catch(() => null);
      if (!reply) return;
      clearInterval(timer);
      resolve(`${kernel.id}/${reply.header.session}`);
    }
    request();
  });
}

function onScreen(node) {
  return new Promise((resolve) => {
    const observer = new IntersectionObserver((entries) => {
      if (entries.some((entry) => entry.isIntersecting)) resolve(observer.disconnect());
    });
    observer.observe(node);
  });
}

class Lesson {
  notes = new Map(); // by cell model
  byHand = new Map(); // the sources that the learner ran in this life of the kernel, by cell model
  fatal = new Set(); // sources that were running when the kernel died
  turn = 0; // goes up when we lose the kernel, which ends a `wake` that is under way

  constructor(panel) {
    this.panel = panel;
    this.session = panel.sessionContext;
  }

  async open() {
    const { panel, session } = this;
    // Signals let go of the panel when it closes.
    NotebookActions.executionScheduled.connect((_, { notebook, cell }) => {
      if (notebook.model !== panel.model) return;
      this.byHand.set(cell.model, sourceOf(cell));
      this.notes.get(cell.model)?.dispose();
    }, panel);
    await panel.context.ready;
    this.saved = this.written();
    const plan = await this.plan();
    if (!plan) return this.replaceDeadPanels();

    panel.addClass("trigger-lab-lesson");
    if (plan.heading) this.note(panel.content.widgets[0], plan.heading, "heading");
    NotebookActions.executed.connect((_, { notebook, cell }) => {
      if (notebook.model === panel.model) this.remember(cell, this.byHand.get(cell.model));
    }, panel);
    panel.context.saveState.connect((_, state) => {
      if (state === "started") this.saving = this.written();
      if (state === "completed") this.saved = this.saving;
    }, panel);
    panel.model.stateChanged.connect(() => this.stayClean(), panel);
    this.isQuiet = true;
    this.dropDeadPanels();
    this.stayClean();

    await onScreen(panel.node);
    session.kernelChanged.connect(() => this.kernelEnded(), panel);
    session.statusChanged.connect((_, status) => {
      if (status === "autorestarting") this.fatal.add(this.running);
      if (status.endsWith("restarting")) this.kernelEnded();
      if (status === "idle") this.wake();
    }, panel);
    session.connectionStatusChanged.connect((_, status) => {
      if (status === "connected") this.wake();
      else this.sleep();
    }, panel);
    this.wake();
  }

  written() {
    return this.panel.content.widgets.map((cell) => [cell.model.type, sourceOf(cell)]);
  }

  codeCells() {
    return this.panel.content.widgets.filter((cell) => cell.model.type === "code");
  }

  // The server's plan, with a step for each code cell. Null if this is no lesson.
  async plan() {
    const cells = [...this.panel.content.widgets];
    const written = this.written();
    const plan = await ask("plan", { path: this.panel.context.localPath, cells: written });
    if (!plan) return null;
    const steps = written.map(([type, source], index) => {
      return { type, source, cell: cells[index], waits: plan.waits[index], index };
    });
    return { ...plan, steps: steps.filter(({ type, source }) => type === "code" && source.trim()) };
  }

  kernelEnded() {
    if (this.life) this.byHand.clear();
    this.life = null;
    this.sleep();
  }

  sleep() {
    this.turn += 1;
    this.isAwake = false;
  }

  // Once in each life of the kernel.
  async wake() {
    const kernel = this.session.session?.kernel;
    if (this.isAwake || kernel?.connectionStatus !== "connected") return;
    this.isAwake = true;
    const turn = this.turn;
    const isOver = () => turn !== this.turn || this.panel.isDisposed;
    this.life = lifeOf(kernel, isOver);
    const life = await this.life;
    if (life === this.wokenIn) return; // only the connection was lost
    const [plan, shown] = await Promise.all([this.plan(), ask(`shown/${life}`)]);
    if (!plan || isOver()) return;
    this.isQuiet ||= !this.panel.model.dirty;
    this.dropDeadPanels();

    const isOurKernel = kernel.name === plan.kernel;
    const isNew = Object.keys(shown).length === 0;
    const tell = (code) => kernel.requestExecute({ code, silent: true, stop_on_error: false });
    if (plan.imports && isOurKernel && isNew) tell(plan.imports);
    for (const { cell, index } of plan.steps) {
      const line = isOurKernel && plan.lost_lines[index];
      if (line) tell(`${plan.tell_lines}(${JSON.stringify({ [cell.model.id]: line })})`);
    }
    let oneWaits = false;
    for (const { cell, source, waits, index } of plan.steps) {
      if (isOver()) return;
      if (cell.isDisposed || this.byHand.has(cell.model) || sourceOf(cell) !== source) continue;
      this.notes.get(cell.model)?.dispose();
      let reason = this.fatal.has(source) ? plan.crashed : waits;
      if (!isOurKernel) reason = plan.other_kernel;
      if (Object.hasOwn(shown, source)) {
        cell.model.outputs.clear();
        cell.model.trusted = true; // this kernel made them, from this source
        cell.model.outputs.fromJSON(shown[source].outputs);
        cell.model.executionCount = shown[source].count;
      } else if (reason) {
        oneWaits = true;
        if (plan.unfold.includes(index)) cell.inputHidden = false;
        const standIn = reason === waits && plan.stand_ins[index];
        if (standIn) await this.show(cell, kernel, standIn);
        else this.note(cell, reason);
      } else {
        const reply = await this.run(cell);
        if (oneWaits && reply?.content.ename === "NameError") {
          cell.model.clearExecution();
          this.note(cell, plan.needs_another);
        } else if (reply) this.remember(cell, source);
      }
    }
    if (isOver()) return;
    this.wokenIn = life;
    this.isQuiet = false;
  }

  // Gives no reply if the learner runs the cell meanwhile, or the kernel ends.
  async run(cell) {
    this.running = sourceOf(cell);
    const goOnAfterAnError = { tags: ["raises-exception"] };
    const reply = await CodeCell.execute(cell, this.session, goOnAfterAnError).catch(() => null);
    if (reply) this.running = null;
    return reply;
  }

  // Shows the result of our own code under a cell, whose text is not run.
  async show(cell, kernel, code) {
    cell.model.clearExecution();
    cell.model.trusted = true; // its saved outputs are gone
    const future = kernel.requestExecute({ code, store_history: false, stop_on_error: false });
    cell.outputArea.future = future;
    await future.done.catch(() => null);
  }

  async remember({ model }, source) {
    if (!this.life || !model?.executionCount) return;
    const result = { outputs: model.outputs.toJSON(), count: model.executionCount };
    await ask(`shown/${await this.life}`, { [source]: result });
  }

  // A saved panel is only the name of a widget in some kernel.
  dropDeadPanels() {
    for (const { model } of this.codeCells()) {
      const outputs = model.outputs.toJSON();
      const rest = outputs.filter((output) => !output.data?.[WIDGET]);
      if (rest.length === outputs.length || this.byHand.has(model)) continue;
      model.outputs.clear();
      model.outputs.fromJSON(rest);
    }
  }

  // In a notebook that is not a lesson, nothing runs unasked. Our saved panels say what to do.
  async replaceDeadPanels() {
    const isOurs = (output) => output.data?.[WIDGET] && output.data["text/plain"] === STILL;
    const cells = this.codeCells().filter(({ model }) => model.outputs.toJSON().some(isOurs));
    if (!cells.length) return;
    await this.session.ready;
    const reply = await this.session.session?.kernel?.requestCommInfo({});
    const isDead = (output) => isOurs(output) && !reply?.content.comms[output.data[WIDGET].model_id];
    const wasDirty = this.panel.model.dirty;
    for (const cell of cells.filter(({ model }) => !this.byHand.has(model))) {
      const outputs = cell.model.outputs.toJSON();
      if (!outputs.some(isDead)) continue;
      cell.model.outputs.clear();
      cell.model.outputs.fromJSON(outputs.filter((output) => !isDead(output)));
      this.note(cell, NOT_LIVE);
    }
    this.panel.model.dirty = wasDirty;
  }

  // What we did unasked is no reason to ask "Save your work?".
  stayClean() {
    const { model } = this.panel;
    if (!this.isQuiet || !model?.dirty || this.byHand.size) return;
    if (JSON.stringify(this.written()) === JSON.stringify(this.saved)) model.dirty = false;
  }

  // A note is part of the page, and is never saved.
  async note(cell, text, kind = "waits") {
    const note = new Widget();
    note.addClass("trigger-lab-note");
    note.node.setAttribute("role", "note");
    note.node.textContent = text;
    if (kind === "waits") this.notes.set(cell.model, note);
    await cell.ready; // a cell far down the page is built later
    if (note.isDisposed) return;
    cell.layout.insertWidget(kind === "waits" ? cell.layout.widgets.length : 0, note);
  }
}
