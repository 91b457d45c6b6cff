/** Keeps what a part of the page shows up to date. */
import { useEffect, useState } from "preact/hooks"
import { get } from "./Gateway.js"

const everyMs = 2000

const loaders = new Set<() => void>()

/** Has everything on the page loaded again now. */
export const refresh = (): void => loaders.forEach((load) => load())

export interface Loaded<A> {
  /** The last that was loaded. It stays while a later load fails, and until that of a new key arrives. */
  readonly data?: A
  /** The key that `data` belongs to, and when it came. */
  readonly key?: string
  readonly at?: number
  readonly error?: unknown
}

/** Loads again and again, one load at a time. `begin` is called anew when `key` changes, and gives what is to be run. */
export const useLoader = <A>(key: string, begin: (left: AbortSignal) => () => Promise<A>): Loaded<A> => {
  const [loaded, setLoaded] = useState<Loaded<A>>({})
  useEffect(() => {
    const leaving = new AbortController()
    const load = begin(leaving.signal)
    let [isLoading, isWanted] = [false, false]
    const show = (change: Loaded<A>) => leaving.signal.aborted || setLoaded((last) => ({ ...last, ...change }))
    const run = async () => {
      isWanted = true
      if (isLoading) return
      for (isLoading = true; isWanted && !leaving.signal.aborted; ) {
        isWanted = false
        await load().then(
          (data) => show({ data, key, at: Date.now(), error: undefined }),
          (error) => show({ error })
        )
      }
      isLoading = false
    }
    const timer = setInterval(() => document.hidden || isLoading || run(), everyMs)
    loaders.add(run)
    void run()
    return () => {
      leaving.abort()
      clearInterval(timer)
      loaders.delete(run)
    }
  }, [key])
  return loaded
}

export const useLoaded = <A>(path: string): Loaded<A> => useLoader(path, () => () => get<A>(path))
