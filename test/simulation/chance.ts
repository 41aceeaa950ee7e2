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
      const entries = Object.entries(weights);
      let left = below(entries.reduce((sum, [, weight]) => sum + weight, 0) || 1);
      for (const [name, weight] of entries) {
        left -= weight;
        if (left < 0) return name;
      }
    },
  };
}
