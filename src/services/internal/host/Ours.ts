/**
 * Tells the engine's own functions from a host's. Going through a host's function takes a deadline, a fiber and a
 * changed context. Where the host has replaced nothing, those would only be a cost, so the engine leaves them out.
 */

const functions = new WeakSet<object>()

/** Marks a function of a default service as the engine's own. */
export const ours = <F extends object>(fn: F): F => {
  functions.add(fn)
  return fn
}

export const isOurs = (fn: object): boolean => functions.has(fn)
