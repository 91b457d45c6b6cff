/** The library stores to IndexedDB alone. This gives it one in memory, and tells which of its records have changed. */
import * as Effect from "effect/Effect"
import type { ChannelError } from "../../../../channel-message.js"
import { callLibrary } from "./Library.js"

// The little of IndexedDB that is used here. Its own types come only with those of the whole DOM.
interface Request<A> {
  readonly result: A
  readonly error: Error
  addEventListener(type: "success" | "error" | "upgradeneeded", listener: () => void): void
}

interface Index {
  readonly name: string
  readonly keyPath: string | ReadonlyArray<string>
  readonly unique: boolean
}

interface ObjectStore {
  readonly keyPath: string | null
  readonly indexNames: Iterable<string>
  index(name: string): Index
  createIndex(name: string, keyPath: Index["keyPath"], options: { unique: boolean }): void
  get(key: string): Request<unknown>
  getAllKeys(): Request<Array<string>>
  put(value: unknown, key?: string): void
}

interface Transaction {
  readonly objectStoreNames: Iterable<string>
  objectStore(name: string): ObjectStore
  addEventListener(type: "success", listener: (event: { target: Request<unknown> }) => void, capture: true): void
}

interface Connection {
  readonly name: string
  readonly version: number
  readonly objectStoreNames: Iterable<string>
  createObjectStore(name: string, options: { keyPath: string | null }): ObjectStore
  transaction(names: Iterable<string>, mode?: string): Transaction
  close(): void
}

interface Factory {
  open(name: string, version?: number): Request<Connection>
}

/** A database without its records. A later release of the library migrates from the version that it finds. */
export interface Layout {
  readonly name: string
  readonly version: number
  readonly stores: ReadonlyArray<{
    readonly name: string
    readonly keyPath: string | null
    readonly indexes: ReadonlyArray<Index>
  }>
}

/** A record. Its value is undefined if it has been removed. */
export type Row = readonly [store: string, key: string, value: unknown]

export interface Contents {
  readonly layout: Layout
  readonly rows: ReadonlyArray<Row>
}

export interface Database<A> {
  /** What the library has opened on it. */
  readonly opened: A
  readonly layout: Layout
  /** The records that may have changed since the last call, as they are between two of the library's transactions. */
  readonly changes: () => Promise<ReadonlyArray<Row>>
}

const resultOf = <A>(request: Request<A>): Promise<A> =>
  new Promise((resolve, reject) => {
    request.addEventListener("success", () => resolve(request.result))
    request.addEventListener("error", () => reject(request.error))
  })

const restore = async (factory: Factory, { layout, rows }: Contents) => {
  const request = factory.open(layout.name, layout.version)
  request.addEventListener("upgradeneeded", () => {
    for (const { name, keyPath, indexes } of layout.stores) {
      const store = request.result.createObjectStore(name, { keyPath })
      for (const index of indexes) store.createIndex(index.name, index.keyPath, index)
      for (const [within, key, value] of rows) if (within === name) store.put(value, keyPath ? undefined : key)
    }
  })
  const connection = await resultOf(request)
  connection.close()
}

const layoutOf = (connection: Connection): Layout => {
  const transaction = connection.transaction(connection.objectStoreNames)
  const stores = Array.from(connection.objectStoreNames, (name) => {
    const store = transaction.objectStore(name)
    const indexes = Array.from(store.indexNames, (each) => store.index(each))
    return {
      name,
      keyPath: store.keyPath,
      indexes: indexes.map(({ name, keyPath, unique }) => ({ name, keyPath, unique }))
    }
  })
  return { name: connection.name, version: connection.version, stores }
}

/** The first call gives every record, since the library may have migrated any of them while it opened. */
const watch = (connection: Connection, restored: ReadonlyArray<Row>): Database<unknown>["changes"] => {
  const keysByStore = new Map<string, { known: Set<string>; written: Set<string>; mayHaveLost: boolean }>()
  const keysOf = (store: string) => {
    const keys = keysByStore.get(store) ?? { known: new Set<string>(), written: new Set<string>(), mayHaveLost: true }
    keysByStore.set(store, keys)
    return keys
  }
  for (const store of connection.objectStoreNames) keysOf(store)
  for (const [store, key] of restored) keysOf(store).known.add(key)
  let isFirst = true

  // Each request's event passes its transaction. A write's result is its key, and a removal has none.
  const note = (transaction: Transaction, result: unknown) => {
    for (const keys of Array.from(transaction.objectStoreNames, keysOf)) {
      if (typeof result === "string") keys.written.add(result)
      else if (result === undefined) keys.mayHaveLost = true
    }
  }
  const begin = connection.transaction.bind(connection)
  connection.transaction = (names, mode) => {
    const transaction = begin(names, mode)
    if (mode === "readwrite")
      transaction.addEventListener("success", ({ target }) => note(transaction, target.result), true)
    return transaction
  }

  return async () => {
    const names = [...connection.objectStoreNames]
    const transaction = connection.transaction(names)
    // Once a request has been answered, every earlier transaction has ended, and later ones wait for this.
    await Promise.all(names.slice(0, 1).map((name) => resultOf(transaction.objectStore(name).get(""))))
    const rows: Array<Row> = []
    for (const [name, keys] of keysByStore) {
      const store = names.includes(name) ? transaction.objectStore(name) : undefined
      if (keys.mayHaveLost) {
        const present = new Set(store && (await resultOf(store.getAllKeys())))
        for (const key of keys.known) if (!present.has(key)) keys.written.add(key)
        if (isFirst) for (const key of present) keys.written.add(key)
      }
      const read = async (key: string): Promise<Row> => [name, key, store && (await resultOf(store.get(key)))]
      for (const row of await Promise.all(Array.from(keys.written, read))) {
        const [, key, value] = row
        if (value !== undefined) keys.known.add(key)
        if (value !== undefined || keys.known.delete(key)) rows.push(row)
      }
      keys.written.clear()
      keys.mayHaveLost = false
    }
    isFirst = false
    return rows
  }
}

const openOn = async <A>(contents: Contents | undefined, open: () => Promise<A>): Promise<Database<A>> => {
  const { IDBFactory, ...classes } = await import("fake-indexeddb")
  const factory: Factory = new IDBFactory()
  if (contents) await restore(factory, contents)

  // The library looks these classes up for as long as it runs, but `indexedDB` only while it opens. Other packages
  // take that name for a sign of a browser, so it does not stay.
  const { IDBCursor, IDBCursorWithValue, IDBDatabase, IDBKeyRange, IDBOpenDBRequest, IDBRequest } = classes
  Object.assign(globalThis, { IDBCursor, IDBCursorWithValue, IDBDatabase, IDBKeyRange, IDBOpenDBRequest, IDBRequest })
  const before = Object.getOwnPropertyDescriptor(globalThis, "indexedDB")
  let last: Request<Connection> | undefined
  const indexedDB: Factory = { open: (...args) => (last = factory.open(...args)) }
  Object.defineProperty(globalThis, "indexedDB", { value: indexedDB, configurable: true })
  const opened = await open().finally(() => {
    if (before) Object.defineProperty(globalThis, "indexedDB", before)
    else Reflect.deleteProperty(globalThis, "indexedDB")
  })
  // It closes the connections that it migrates with, and keeps the last.
  if (last === undefined) throw new Error("The library has opened no database")
  return { opened, layout: layoutOf(last.result), changes: watch(last.result, contents?.rows ?? []) }
}

/** The global name is the whole process's, so channels open one at a time. */
const globalName = Effect.unsafeMakeSemaphore(1)

/** Has the library `open` its store on a database of its own, which starts with `contents`. */
export const openDatabase = <A>(
  contents: Contents | undefined,
  open: () => Promise<A>
): Effect.Effect<Database<A>, ChannelError> =>
  globalName.withPermits(1)(Effect.uninterruptible(callLibrary(() => openOn(contents, open))))
