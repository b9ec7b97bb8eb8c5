// Keeps `state.live` up to date. Each request waits at the server for news, for a second at most, so an alarm shows at
// once and a lost connection within seconds. Unlike a timer, this is not slowed down in a background tab.

import { address, request } from "./api.js";
import { chime } from "./sound.js";
import { changed, isLive, route, state } from "./state.js";

const PATIENCE_MS = 3500;
const RETRY_MS = 1000;

const ask = (branch, after) => request(address("api/live", { branch, after }), { timeoutMs: PATIENCE_MS });

/** The next answer for the branch in the address. If another is chosen meanwhile, it asks for that one at once. */
function nextAnswer(after) {
  const { branch } = route().query;
  const answered = new AbortController();
  return new Promise((resolve, reject) => {
    const askAnew = () => {
      if (route().query.branch === branch) return;
      answered.abort();
      resolve(nextAnswer());
    };
    addEventListener("hashchange", askAnew, { signal: answered.signal });
    // A busy browser can miss one deadline, so the connection counts as lost only if a second request fails too.
    ask(branch, after).catch(() => ask(branch)).then(resolve, reject).finally(() => answered.abort());
  });
}

export async function follow() {
  for (;;) {
    const before = state.live;
    const wasLive = isLive();
    try {
      const live = await nextAnswer(before?.version);
      Object.assign(state, { live, receivedMs: Date.now(), lost: false, signedOut: false });
      if (before?.branch === live.branch && live.announcements > before.announcements) chime(live.first?.priority ?? "medium");
    } catch (error) {
      Object.assign(state, { lost: true, signedOut: error.status === 401 });
    }
    if (wasLive && !isLive()) chime("not_live");
    changed();
    if (state.lost) await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
}
