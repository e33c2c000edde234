// A notebook would print all its cells, so the button prints a frame that holds the sheet alone.

function render({ model, el }) {
  el.innerHTML = `<button type="button" class="tl-print-button">Print</button>${model.get("sheet")}`;
  let frame;
  el.querySelector("button").onclick = () => {
    frame?.remove();
    frame = document.createElement("iframe");
    frame.className = "tl-print-frame";
    frame.inert = true;
    frame.title = "The page to print";
    frame.onload = () => frame.contentWindow.print();
    frame.srcdoc = model.get("document");
    document.body.append(frame);
  };
  return () => frame?.remove();
}

export default { render };
