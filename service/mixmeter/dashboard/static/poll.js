// Keeping a view fresh without loading the service: slow answers are asked for less often, and none while hidden.

const REST_PER_WORK = 4;
const LONGEST_REST = 20_000;

/** Runs `task` again and again until `signal` aborts. `report` gets each error, and nothing after a success. */
export async function poll(task, { every, signal, report }) {
  while (!signal.aborted) {
    const start = performance.now();
    try {
      await task();
      report();
    } catch (error) {
      if (signal.aborted) return;
      report(error);
      if (error.status === 401) return; // the user has just declined to give a key
    }
    const rest = Math.min(REST_PER_WORK * (performance.now() - start), LONGEST_REST);
    await new Promise((resolve) => setTimeout(resolve, Math.max(every, rest)));
    await new Promise(requestAnimationFrame); // a hidden tab gets no frames
  }
}
