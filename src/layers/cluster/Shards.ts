/** Which shard a key is in, and which node should have it. Every node must come to the same answers. */
import * as Hash from "effect/Hash"
import * as HashRing from "effect/HashRing"
import * as PrimaryKey from "effect/PrimaryKey"
import type { Member } from "./Locks.js"

const nameOf = (index: number) => `default:${index + 1}`

export const shardOf = (name: string, shards: number): string => nameOf(Math.abs(Hash.string(name) % shards))

/**
 * The nodes that get shards. One that is starting or shutting down gets none, unless there is no other: someone must
 * still listen for the approvals that the last turns wait for.
 */
export const takersAmong = (members: ReadonlyArray<Member>): ReadonlyArray<string> => {
  const working = members.filter(({ takesWork }) => takesWork)
  return (working.length > 0 ? working : members).map(({ name }) => name).sort()
}

/** A node's share. When a node comes or goes, most shards stay where they are. */
export const shareOf = (node: string, takers: ReadonlyArray<string>, shards: number): ReadonlyArray<string> => {
  const points = takers.map((name) => ({ name, [PrimaryKey.symbol]: () => name }))
  const owners = HashRing.getShards(HashRing.addMany(HashRing.make<(typeof points)[number]>(), points), shards) ?? []
  return owners.flatMap(({ name }, index) => (name === node ? [nameOf(index)] : []))
}
