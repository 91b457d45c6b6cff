import { expect, it } from "vitest"
import { shardOf, shareOf, takersAmong } from "../../../src/layers/cluster/Shards.js"

it("a key stays in the shard that it has always been in, so that nodes of two releases agree", () => {
  expect(["ops/-100123", "listen/ops", "housekeeping"].map((key) => shardOf(key, 64))).toEqual([
    "default:55",
    "default:48",
    "default:27"
  ])
})

it("each shard is in exactly one share, and the shares are even", () => {
  for (const count of [1, 2, 3, 7]) {
    const nodes = Array.from({ length: count }, (_, index) => `node${index}:1`)
    const shares = nodes.map((node) => shareOf(node, nodes, 64))
    expect([shares.flat().length, new Set(shares.flat()).size]).toEqual([64, 64])
    expect(Math.min(...shares.map(({ length }) => length))).toBe(Math.floor(64 / count))
  }
})

it("a node that takes no work gets shards only if there is no other", () => {
  const [a, b] = ["a", "b"].map((name) => ({ name, takesWork: false }))
  expect(takersAmong([b, a])).toEqual(["a", "b"])
  expect(takersAmong([{ ...b, takesWork: true }, a])).toEqual(["b"])
})
