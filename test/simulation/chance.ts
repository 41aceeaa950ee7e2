import { createHash } from "node:crypto";

/** Draws that depend on nothing but the seed and how many came before. */
export function chanceOf(seed) {
  let draws = 0;
  const below = (count) => createHash("md5").update(`${seed} ${draws++}`).digest().readUInt32LE() % count;
  return {
    below,
    oneIn: (count) => below(count) === 0,
    pick: (items) => items[below(items.length || 1)],
    /** One of an object's keys, each as often as its weight says. */
    weighted(weights) {
      return this.pick(Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(name)));
    },
  };
}
