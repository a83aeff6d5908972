/** Answers each job with what `work` makes of it, or with null if it cannot. */
function serve(work) {
  onmessage = async ({ data }) => {
    postMessage({ started: true });
    postMessage({ result: await work(data).catch(() => null) });
  };
}
