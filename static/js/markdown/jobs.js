// Colours, formulas and diagrams are worked out in workers. A library so loads only when a page
// needs it, typing never waits for one, and a job that runs away can be ended.

const PATIENCE_MS = 10_000;

/**
 * Returns `ask(element, job, show)` for the worker of that name. `show` gets the result, or null if
 * there is none. An element's newer job replaces the one that is still waiting.
 */
export function worker(name) {
  const waiting = new Map();
  let thread = null;
  let busy = false;

  function run(job) {
    thread ??= new Worker(new URL(`workers/${name}.js`, import.meta.url));
    return new Promise((resolve) => {
      let timer;
      const end = (result) => {
        clearTimeout(timer);
        resolve(result);
      };
      const giveUp = (event) => {
        event?.preventDefault();
        thread.terminate();
        thread = null;
        end(null);
      };
      thread.onerror = giveUp;
      thread.onmessage = ({ data }) => {
        if (data.started) timer = setTimeout(giveUp, PATIENCE_MS); // A slow download is no fault.
        else end(data.result);
      };
      thread.postMessage(job);
    });
  }

  return async (element, job, show) => {
    waiting.set(element, { job, show });
    if (busy) return;
    busy = true;
    for (const [next, { job, show }] of waiting) {
      waiting.delete(next);
      if (next.isConnected) await run(job).then(show).catch(reportError);
    }
    busy = false;
  };
}
