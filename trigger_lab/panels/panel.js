// The browser's part of every panel. Python says what the page shows and what an action means.

const SPOT = ".tl-spot";
const CONTROL = `button, ${SPOT}`;
const EVENTS = ["click", "keydown", "input", "change", "mouseover", "focusin", "focusout"];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
// It must be on the focused element itself, since that is what the notebook's shortcuts match.
const OWN_KEYS = "data-lm-suppress-shortcuts";
const ZOOM_STEPS = { "+": 1.25, "=": 1.25, "-": 0.8, 0: 0 }; // 0 is Fit
const NO_ANSWER =
  "Python has not answered yet. If no cell is running, the kernel is gone: run this cell again.";

// Putting the page in place

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/** Make a node like another. It stays the same node, and so keeps its focus and scrolling. */
function morph(node, wanted) {
  if (node.nodeName !== wanted.nodeName) return node.replaceWith(wanted);
  if (node.isEqualNode(wanted)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) return void (node.nodeValue = wanted.nodeValue);
  for (const name of node.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  if (!node.matches(".tl-main > svg")) morphChildren(node, wanted);
}

function morphChildren(node, wanted) {
  const [old, fresh] = [[...node.childNodes], [...wanted.childNodes]];
  fresh.forEach((child, n) => (old[n] ? morph(old[n], child) : node.append(child)));
  old.slice(fresh.length).forEach((child) => child.remove());
}

/** A picture has many children, so only those whose text has changed are even parsed. */
function drawShapes(svg, before, shapes) {
  const old = [...svg.children];
  const changed = [...shapes.keys()].filter((n) => !old[n] || shapes[n] !== before[n]);
  const fresh = [
    ...parse(`<svg>${changed.map((n) => shapes[n]).join("")}</svg>`).firstChild.children,
  ];
  changed.forEach((n, at) => (old[n] ? morph(old[n], fresh[at]) : svg.append(fresh[at])));
  old.slice(shapes.length).forEach((child) => child.remove());
}

// The spots of a picture

function spotsOf(el, task) {
  const matches = (name) => name === task || name.startsWith(`${task}[`);
  return [...el.querySelectorAll("[data-task]")].filter((spot) => matches(spot.dataset.task));
}

function light(el, task) {
  el.querySelectorAll(".tl-lit").forEach((spot) => spot.classList.remove("tl-lit"));
  if (task) spotsOf(el, task).forEach((spot) => spot.classList.add("tl-lit"));
}

/** The nearest of these elements in an arrow's direction. Going sideways counts triple. */
function neighbour(from, others, [dx, dy]) {
  const centre = (box) => [box.x + box.width / 2, box.y + box.height / 2];
  const [x0, y0] = centre(from.getBoundingClientRect());
  let best = { element: from, distance: Infinity };
  for (const element of others) {
    const [x, y] = centre(element.getBoundingClientRect());
    const ahead = (x - x0) * dx + (y - y0) * dy;
    const distance = ahead + 3 * Math.abs((x - x0) * dy + (y - y0) * dx);
    if (ahead > 1 && distance < best.distance) best = { element, distance };
  }
  return best.element;
}

/** A heading and the rows' names stay in sight. `position: sticky` does not work inside SVG. */
function keepLabels({ target: pane }) {
  if (!pane.matches(".tl-main")) return;
  for (const labels of pane.querySelectorAll(":scope > svg > :is(.tl-heading, .tl-names)")) {
    const [frame, { a: scale, e, f }] = [pane.getBoundingClientRect(), labels.parentNode.getScreenCTM()];
    // Very long names leave a third of the pane to the picture.
    const excess = Math.max(0, labels.getBoundingClientRect().width - (frame.width * 2) / 3);
    const [x, y] = labels.matches(".tl-names") ? [frame.x - e - excess, 0] : [0, frame.y - f];
    labels.style.translate = `${Math.max(0, x) / scale}px ${Math.max(0, y) / scale}px`;
  }
}

/** Scroll the picture, and not the notebook, to a spot that is out of sight. */
function reveal(spot) {
  const pane = spot?.closest(".tl-main");
  if (!pane) return;
  const [box, frame] = [spot.getBoundingClientRect(), pane.getBoundingClientRect()];
  const covered = (labels) => pane.querySelector(labels)?.getBoundingClientRect() ?? new DOMRect();
  const [left, top] = [covered(".tl-names").width, covered(".tl-heading").height];
  const shift = (start, size, room) =>
    size < room && (start < 0 || start + size > room) ? start + (size - room) / 2 : 0;
  pane.scrollBy(
    shift(box.x - frame.x - left, box.width, pane.clientWidth - left),
    shift(box.y - frame.y - top, box.height, pane.clientHeight - top),
  );
}

/** Below its spot, or else above it or beside it, and always inside the panel. */
function placeMenu(menu, spot, root) {
  const [box, frame] = [(spot ?? root).getBoundingClientRect(), root.getBoundingClientRect()];
  const [width, height] = [menu.offsetWidth, menu.offsetHeight];
  let [x, y] = [box.left, box.bottom + 4];
  if (y + height > frame.bottom) {
    x = box.right + 6 + width < frame.right ? box.right + 6 : box.left - 6 - width;
  }
  const inside = (at, size, room) => `${Math.max(2, Math.min(at, room - size - 4))}px`;
  menu.style.left = inside(x - frame.x, width, frame.width);
  menu.style.top = inside(y - frame.y + root.scrollTop, height, frame.height + root.scrollTop);
}

// Code

function copy(button, code) {
  // A hub that is served over plain HTTP has no `navigator.clipboard`.
  const fill = (event) => {
    event.clipboardData.setData("text/plain", button.dataset.copy || code.textContent);
    stop(event);
  };
  window.addEventListener("copy", fill, { capture: true, once: true });
  document.execCommand("copy");
  button.textContent = button.dataset.done;
}

function save(name, code) {
  const href = URL.createObjectURL(new Blob([code.textContent], { type: "text/x-python" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** Ask the kit's extension to put the button's text into its cell. Gives whether it did. */
function fillCell(button) {
  const options = { detail: button.dataset.cell, bubbles: true, cancelable: true };
  return !button.dispatchEvent(new CustomEvent("trigger-lab-fill", options));
}

// One panel on screen

function stop(event) {
  event.preventDefault();
  event.stopPropagation();
}

/** The name and the values of what a click on this element asks of the model. */
function actionOf({ dataset: { act, value, task, run, group } }) {
  const given = (...parts) => parts.filter((part) => part !== undefined);
  if (task !== undefined) return given("task", task, run);
  return group === undefined ? given(act, value) : ["group", group];
}

class View {
  shapes = [];

  constructor(model, el) {
    Object.assign(this, { model, el });
    el.classList.add("tl-screen", "tex2jax_ignore", "mathjax_ignore");
  }

  find(selector) {
    return this.el.querySelector(selector);
  }

  /** The dropdowns are widgets of their own, so listening starts at the box around them all. */
  attach(root, signal) {
    this.root = root;
    root.tabIndex = -1;
    for (const type of EVENTS) {
      root.addEventListener(type, (event) => this[type](event));
    }
    root.addEventListener("scroll", keepLabels, { capture: true });
    root.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    root.addEventListener("mouseleave", () => light(this.el, null));
    // The window hears a key before JupyterLab does. Only saving stays JupyterLab's.
    const claim = ({ target, key, ctrlKey, metaKey }) => {
      const isSave = key === "s" && (ctrlKey || metaKey);
      if (!(target instanceof Element)) return;
      for (let at = target; root.contains(at); at = at.parentElement) {
        at.toggleAttribute(OWN_KEYS, !isSave);
      }
    };
    window.addEventListener("keydown", claim, { capture: true, signal });
    // The browser has one undo history for the page, so Ctrl+Z here would undo typing in a cell.
    const keepCells = (event) => {
      const isForAnother = root.contains(document.activeElement) && !root.contains(event.target);
      if (isForAnother && event.inputType.startsWith("history")) stop(event);
    };
    window.addEventListener("beforeinput", keepCells, { capture: true, signal });
    // A first click can move the page, so the rest of a double click is dropped wherever it lands.
    let isOurs = false;
    const once = (event) => {
      if (event.detail === 1) isOurs = root.contains(event.target.closest(CONTROL));
      if (event.detail > 1 && isOurs) stop(event);
    };
    for (const type of ["mousedown", "click", "dblclick"]) {
      window.addEventListener(type, once, { capture: true, signal });
    }
    // The question and the dropdowns follow a page in messages of their own, and can add a line.
    const follow = () => performance.now() - this.answeredAt < 500 && this.showResult();
    new ResizeObserver(follow).observe(root);
    this.showTask();
    this.markLine();
  }

  update({ html, shapes }) {
    clearTimeout(this.patience);
    this.patience = null;
    const hadFocus = this.el.contains(document.activeElement);
    const focused = hadFocus ? actionOf(document.activeElement).join() : "";
    const [pane, menu] = [{ ...this.find(".tl-main")?.dataset }, this.find(".tl-menu")?.dataset.at];
    morphChildren(this.el, parse(html));
    const svg = this.find(".tl-main > svg");
    if (svg) drawShapes(svg, this.shapes, shapes);
    if (svg) keepLabels({ target: svg.parentElement });
    this.shapes = shapes;
    this.setSlider();
    this.setTimer();
    if (!this.root) return;
    this.setMenu(menu, hadFocus);
    if (hadFocus && this.find(".tl-menu")?.dataset.at === menu) this.keepFocus(focused);
    const now = this.find(".tl-main")?.dataset;
    if (now?.kind !== pane.kind) this.find(".tl-main")?.scrollTo(0, 0);
    if (["focus", "kind", "width"].some((key) => now?.[key] !== pane[key])) this.showTask();
    this.markLine();
    if (this.used === "dropdown" || (this.used && this.find(".tl-status").firstChild)) {
      this.answeredAt = performance.now();
      this.showResult();
    }
    this.used = null;
  }

  /** If the focused control has become another or gone, find it again, or stay in the panel. */
  keepFocus(action) {
    const isSame = (control) => actionOf(control).join() === action;
    if (this.el.contains(document.activeElement) && isSame(document.activeElement)) return;
    const again = [...this.el.querySelectorAll(`[data-act], ${SPOT}`)].find(isSame);
    (again ?? this.root).focus({ preventScroll: true });
  }

  showTask() {
    const task = this.find(".tl-main")?.dataset.focus;
    const spots = task ? spotsOf(this.el, task) : [];
    if (!spots.includes(document.activeElement)) reveal(spots.at(-1) ?? this.find(".tl-listing > mark"));
  }

  /** The kit's extension marks the line of the selected task, or of an error, in the editor. */
  markLine() {
    const detail = this.find(".tl-alert")?.textContent ?? this.find(".tl-bar").dataset.place ?? "";
    if (detail === this.place) return;
    this.place = detail;
    this.el.dispatchEvent(new CustomEvent("trigger-lab-place", { detail, bubbles: true }));
  }

  /** Zoom by a factor, around a point of the window. The factor 0 fits the picture, or undoes that. */
  zoom(factor, at) {
    const [svg, { dataset, style }] = [this.find(".tl-main > svg"), this.root];
    if (!svg) return;
    const [pane, before] = [svg.parentElement, svg.getScreenCTM()];
    const frame = pane.getBoundingClientRect();
    at ??= new DOMPoint(frame.x + frame.width / 2, frame.y + frame.height / 2);
    if (factor) {
      const fitted = Math.min(frame.width / svg.viewBox.baseVal.width, frame.height / svg.viewBox.baseVal.height, 1);
      style.setProperty("--zoom", Math.max(fitted * 0.95, Math.min(before.a * factor, 3)));
      dataset.size = "zoomed";
      const moved = at.matrixTransform(before.inverse()).matrixTransform(svg.getScreenCTM());
      pane.scrollBy(moved.x - at.x, moved.y - at.y);
    } else {
      dataset.size = dataset.size === "fitted" ? "" : "fitted";
      reveal(spotsOf(this.el, pane.dataset.focus).at(-1));
    }
    keepLabels({ target: pane });
  }

  wheel(event) {
    if (!(event.ctrlKey || event.metaKey) || !event.target.closest(".tl-main:has(> svg)")) return;
    stop(event);
    const steps = Math.max(-1, Math.min(-event.deltaY / 50, 1)); // a pinch sends small ones
    this.zoom(ZOOM_STEPS["+"] ** steps, new DOMPoint(event.clientX, event.clientY));
  }

  send(action) {
    this.awaitAnswer();
    this.model.send(action);
  }

  /** If the kernel is busy or gone, the old picture fades until the next page replaces it. */
  awaitAnswer() {
    this.patience ??= setTimeout(() => {
      this.find(".tl-stage")?.setAttribute("aria-busy", true);
      this.find(".tl-status").replaceChildren(parse(`<p class="tl-warning">⚠ ${NO_ANSWER}</p>`));
      this.find(".tl-status").scrollIntoView({ block: "nearest" });
    }, 1000);
  }

  /** Scroll the notebook to the panel, and a panel that is too tall to its verdict. */
  showResult() {
    this.root.scrollIntoView({ block: "nearest" });
    this.find(".tl-status:not(:empty)")?.scrollIntoView({ block: "nearest" });
  }

  setMenu(before, hadFocus) {
    const menu = this.find(".tl-menu");
    const spot = (task) => spotsOf(this.el, task)[0];
    if (menu) placeMenu(menu, spot(menu.dataset.at), this.root);
    if (!hadFocus || menu?.dataset.at === before) return;
    const item = menu?.querySelector("[aria-checked=true]") ?? menu?.querySelector("button");
    if (item) item.focus();
    else if (!this.root.contains(document.activeElement)) {
      (spot(before) ?? this.root).focus({ preventScroll: true });
    }
  }

  setTimer() {
    clearTimeout(this.timer);
    const next = this.find("[data-after]")?.dataset;
    if (next) this.timer = setTimeout(() => this.model.send([next.act, next.value]), next.after);
  }

  /** A drag sends one position at a time, so that the picture never lags far behind it. */
  setSlider() {
    const slider = this.find("input[type=range]");
    const isAhead = this.sent !== undefined && slider && slider.value !== this.sent;
    this.sent = undefined;
    if (isAhead) this.input({ target: slider });
    else if (slider) slider.value = slider.defaultValue;
  }

  input({ target }) {
    if (!target.dataset.act) return;
    if (target.type === "range") {
      if (this.sent !== undefined || target.value === target.defaultValue) return;
      this.sent = target.value;
    }
    const { act, value } = target.dataset;
    this.send([act, target.value, ...(value ? [value] : [])]);
  }

  change({ target }) {
    if (!target.matches("select")) return;
    this.used = "dropdown";
    this.awaitAnswer();
  }

  click({ target }) {
    const control = target.closest(CONTROL);
    if (!control) return;
    const code = control.closest(".tl-code")?.querySelector("pre");
    if ("zoom" in control.dataset) return this.zoom(ZOOM_STEPS[control.dataset.zoom]);
    if (control.dataset.act === "view") this.root.dataset.size = "";
    if ("copy" in control.dataset) return copy(control, code);
    if ("save" in control.dataset) return save(control.dataset.save, code);
    if ("cell" in control.dataset && fillCell(control)) {
      return this.send([control.dataset.act, "filled"]);
    }
    this.send(actionOf(control));
    if (control.dataset.act) this.used = "button";
  }

  mouseover({ target }) {
    light(this.el, target.closest("[data-lights]")?.dataset.lights);
  }

  focusin(event) {
    this.mouseover(event);
    if (event.target.matches(`${SPOT}:focus-visible`)) reveal(event.target);
  }

  focusout({ target, relatedTarget }) {
    const menu = target.closest(".tl-menu");
    if (menu && relatedTarget && !menu.contains(relatedTarget)) this.model.send(["dismiss"]);
  }

  /** Go to the next spot in a direction. If there is none, scroll that way. */
  move(spot, [dx, dy]) {
    const next = neighbour(spot, this.el.querySelectorAll(SPOT), [dx, dy]);
    if (next === spot) spot.closest(".tl-main").scrollBy(dx * 80, dy * 80);
    else next.focus({ preventScroll: true });
  }

  keydown(event) {
    const { key, target } = event;
    const menu = target.closest(".tl-menu");
    if (key === "Enter" && event.repeat) {
      // A key that is held down presses a button once.
    } else if (key === "Escape") {
      if (menu) this.model.send(["dismiss"]);
      else this.root.parentElement.closest("[tabindex]")?.focus({ preventScroll: true });
    } else if (key in ARROWS && menu) {
      neighbour(target, menu.querySelectorAll("button"), ARROWS[key]).focus();
    } else if (key in ARROWS && target.matches(SPOT)) {
      this.move(target, ARROWS[key]);
    } else if (key in ARROWS && target.matches("[data-focus]")) {
      (spotsOf(this.el, target.dataset.focus)[0] ?? this.find(SPOT))?.focus({ preventScroll: true });
    } else if (key in ZOOM_STEPS && target.closest("[data-focus], .tl-zoom") && !(event.ctrlKey || event.metaKey)) {
      this.zoom(ZOOM_STEPS[key]);
    } else if ((key === "Enter" || key === " ") && target.matches(SPOT)) {
      this.click(event);
    } else if (key === "Enter" && target.type === "search") {
      this.input(event);
    } else {
      return;
    }
    stop(event);
  }
}

async function render({ model, el }) {
  const panel = await model.widget_manager.get_model(model.get("panel_id"));
  const view = new View(model, el);
  const removal = new AbortController();
  const update = () => view.update(panel.get("rendered"));
  update();
  panel.on("change:rendered", update);
  // The element gets its place in the panel some time after this function is called.
  const placed = new ResizeObserver(() => {
    const root = el.closest(".trigger-lab");
    if (root && !view.root) view.attach(root, removal.signal);
  });
  placed.observe(view.find(".tl-status"));
  return () => {
    panel.off("change:rendered", update);
    removal.abort();
    placed.disconnect();
    clearTimeout(view.timer);
    clearTimeout(view.patience);
  };
}

export default { render };
