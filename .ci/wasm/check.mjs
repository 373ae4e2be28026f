// Runs the module with no imports at all, so it has neither threads nor a clock.
import assert from "node:assert";
import { readFileSync } from "node:fs";

const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]), {});
for (const [method, variational] of [["MCMC", 0], ["VB", 1]]) {
  const error = instance.exports.sine_error(variational);
  console.log(`${method} is ${error.toFixed(3)} from the sine`);
  assert(error < 0.1);
}
