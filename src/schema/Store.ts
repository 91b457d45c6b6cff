/** What a store is given and what it gives back. Every time is in milliseconds since 1970. */

import * as Data from "effect/Data"
import { StoreError } from "./Failure.js"

/** The two tables have the same shape, and share nothing. */
export type Table = "inbox" | "outbox"

/** How far a record has come. Only a `queued` record is in its lane. */
export type Stage = "done" | "queued" | "failed" | "parked"

/** The right to work on some lanes. It ends when anyone takes the same scope again. */
export interface Lease {
  readonly scope: string
  readonly epoch: number
}

/** Stores a record, in place of any with the same `id`. */
export interface PutRecord {
  readonly op: "put"
  readonly table: Table
  readonly id: string
  /** The name of the queue that it waits in: a session or a conversation. It can be any text, even an empty one. */
  readonly lane: string
  readonly channel: string
  readonly status: string
  readonly stage: Stage
  /** The write is a `Conflict` unless it `follows` the stored record. */
  readonly revision: number
  readonly updatedAt: number
  readonly data: string
  /** The bulky part, which seldom changes. Undefined keeps the stored one. */
  readonly body: string | undefined
  /** `body` takes the place of another, of which nothing may stay. It matters to a store that keeps bodies apart. */
  readonly replacesBody?: boolean | undefined
  /** Gives the record a new `seq`, as if it were new. Otherwise it keeps the one that it has. */
  readonly requeue: boolean
}

/** All three parts name an entry. */
export interface EntryKey {
  /** A short word, such as `session` or `cursor`. */
  readonly space: string
  readonly key: string
  /** Its value is a credential. Keep it where no report or log prints it. */
  readonly secret: boolean
}

/** Stores an entry, in place of any with the same name. */
export interface SetEntry extends EntryKey {
  readonly op: "set"
  readonly value: string
  /** It has expired from this time on. Undefined is never. */
  readonly expiresAt: number | undefined
  /** As for a record. If undefined, the write is never a conflict, and stores one more than the stored revision, or 1. */
  readonly revision: number | undefined
}

export type Write =
  | PutRecord
  | SetEntry
  /** Removes an entry, if there is one. */
  | ({ readonly op: "unset" } & EntryKey)
  /** Stores a file. Its `owner` is the id of a record or of a link to it, and the same `id` always has the same bytes. */
  | { readonly op: "blob"; readonly id: string; readonly owner: string; readonly bytes: Uint8Array }
  /** Removes all the blobs of an owner. */
  | { readonly op: "dropBlobs"; readonly owner: string }
  /** Removes a record and the blobs that it owns, if it has just this revision. Otherwise it does nothing. */
  | { readonly op: "purge"; readonly table: Table; readonly id: string; readonly revision: number }
  /**
   * A statement of the host's own. Only a store that has a `hostDatabase` is ever given one. It runs once for each
   * stamp, and if the database refuses it, the commit fails as `rejected`.
   */
  | { readonly op: "statement"; readonly text: string; readonly parameters: ReadonlyArray<unknown> }

export interface Commit {
  /** No record or entry is written twice in one commit. New records get their `seq` in this order. */
  readonly writes: ReadonlyArray<Write>
  readonly leases: ReadonlyArray<Lease>
  /**
   * A safe integer that is unique to this commit. Keep it with each record and entry that the commit writes: if its
   * outcome was lost, the same commit is made again, and must not be in conflict with itself.
   */
  readonly stamp: number
}

/** Whether a commit with this `stamp` may write this `revision` over what is stored. If not, it is a `Conflict`. */
export const follows = (
  stored: { readonly revision: number; readonly stamp: number } | undefined,
  revision: number | undefined,
  stamp: number
): boolean =>
  stored === undefined || revision === undefined || revision === stored.revision + 1 || stamp === stored.stamp

/** Something that the commit was made from has changed. Nothing was written. */
export class Conflict extends Data.TaggedClass("Conflict") {}

/** A record as it is read. */
export interface Row {
  /** Its place in its table. A new record gets a whole number above those of all that the table has. */
  readonly seq: number
  readonly data: string
  readonly body: string
}

/** An entry as it is read. */
export interface EntryRow {
  readonly key: string
  readonly value: string
  readonly expiresAt: number | undefined
  readonly revision: number
}

export interface ListFilter {
  readonly status?: string | undefined
  readonly stage?: Stage | undefined
  readonly channel?: string | undefined
  readonly lane?: string | undefined
  /** Text to find in a record's `data` or `body`, in any case and any alphabet. */
  readonly search?: string | undefined
  /** Only records whose `seq` is less than this. It is the `next` of the page before. */
  readonly before?: number | undefined
  readonly limit: number
}

/** Newest first. A store may look through a bounded stretch, so a page may be short or empty and still have a `next`. */
export interface Page<A> {
  readonly items: ReadonlyArray<A>
  /** The `before` of the next page. Undefined if there is nothing more. */
  readonly next: number | undefined
}

export interface Count {
  readonly channel: string
  readonly status: string
  readonly stage: Stage
  readonly count: number
}

/** What pruning needs to know of a record. */
export interface RowHead {
  readonly id: string
  readonly revision: number
  readonly updatedAt: number
  /** How many records have come to its table after it. The table's highest `seq` less its own is near enough. */
  readonly behind: number
}

/** Sorts by bytes after every key that starts with `prefix`, for a scan over a range. */
export const prefixEnd = (prefix: string): string => `${prefix}\u{10ffff}`

/** The failure of a commit whose lease has ended. */
export const fenced = (): StoreError =>
  new StoreError({ reason: "fenced", message: "Another gateway has taken over this work" })

/** The failure of a second gateway on one store. `store` names that for people. */
export const locked = (store: string): StoreError =>
  new StoreError({
    reason: "locked",
    message: `Another gateway is running on ${store}. Stop it first, or give this one a state of its own.`
  })
