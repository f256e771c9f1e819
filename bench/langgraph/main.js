// Sets up the workload that its arguments name. Then, for each line of input,
// runs it once and prints the sample as a line of JSON.
import { setMaxListeners } from "node:events";
import { createInterface } from "node:readline";
import { workloads } from "./workloads.js";

setMaxListeners(0); // each task of a fan-out listens to one signal, which Node.js takes for a leak

const [name, options] = process.argv.slice(2);
const run = await workloads[name](JSON.parse(options));
for await (const _ of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await run()));
}
process.exit();
