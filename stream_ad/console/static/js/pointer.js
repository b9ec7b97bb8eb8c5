// No click acts on what the operator has not seen. Lists move as alarms come and go, and a dialog opens under the
// pointer, so a control that has just arrived there, or that follows a click at the same spot, is held for a moment.

const CONTROLS = "[data-order], dialog button"; // `data-order` tells one action and its target from every other
const HOLD_MS = 800;
const SAME_SPOT_PX = 8;

let pointer = null;
let orderUnderPointer;
let held = null; // {spot, timer}

const controlUnderPointer = () => pointer && document.elementFromPoint(pointer.x, pointer.y)?.closest(CONTROLS);

/** To be called whenever the page has changed. */
export function guardPointer() {
  const order = controlUnderPointer()?.dataset.order;
  if (order && order !== orderUnderPointer) hold();
  orderUnderPointer = order;
  markHeld();
}

function hold() {
  clearTimeout(held?.timer);
  held = { spot: pointer, timer: setTimeout(release, HOLD_MS) };
}

function release() {
  clearTimeout(held?.timer);
  held = null;
  markHeld();
}

function markHeld() {
  for (const control of document.querySelectorAll("[aria-disabled]")) control.ariaDisabled = null;
  if (held) controlUnderPointer()?.setAttribute("aria-disabled", "true");
}

function follow({ clientX, clientY }) {
  pointer = { x: clientX, y: clientY };
  orderUnderPointer = controlUnderPointer()?.dataset.order;
  if (held && Math.hypot(clientX - held.spot.x, clientY - held.spot.y) > SAME_SPOT_PX) release();
}

function screenClick(event) {
  const byKeyboard = event.detail === 0;
  if (byKeyboard || !pointer || !event.target.closest(CONTROLS)) return;
  if (held || event.detail > 1) {
    event.preventDefault();
    event.stopPropagation();
    return;
  }
  hold();
  setTimeout(markHeld);
}

addEventListener("pointermove", follow);
addEventListener("pointerdown", follow);
addEventListener("scroll", () => (orderUnderPointer = controlUnderPointer()?.dataset.order));
addEventListener("close", markHeld, { capture: true });
addEventListener("click", screenClick, { capture: true });
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
