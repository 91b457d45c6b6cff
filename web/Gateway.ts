/** Calls to the gateway. The token is kept for this origin alone, and travels only in a header. */
import type { Problem } from "../src/programs/http/Problem.js"

const tokenKey = "postrider.token"

/** The gateway answered, and said no. */
export class Refused extends Error {
  constructor(
    readonly status: number,
    message: string,
    /** The message that was stored all the same. */
    readonly intentId?: string
  ) {
    super(message)
  }
}

export const describe = (error: unknown): string =>
  error instanceof Refused ? error.message : "The gateway does not answer."

export const isUnauthorized = (error: unknown): boolean => error instanceof Refused && error.status === 401

export const hasToken = (): boolean => localStorage.getItem(tokenKey) !== null

export const keepToken = (token: string | undefined): void =>
  token === undefined ? localStorage.removeItem(tokenKey) : localStorage.setItem(tokenKey, token)

/** An address below the console's own, wherever a host has mounted that. */
export const urlOf = (path: string): string =>
  new URL(path, `${location.origin}${location.pathname.replace(/\/?$/, "/")}`).href

/** A path with those of the parameters that have a value. */
export const withQuery = (path: string, parameters: Readonly<Record<string, string | undefined>>): string => {
  const given = Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, value]] : []))
  return given.length === 0 ? path : `${path}?${new URLSearchParams(given).toString()}`
}

/** Not `randomUUID`, which a page has only over HTTPS or on this machine. */
export const randomId = (): string => crypto.getRandomValues(new Uint32Array(3)).join("-")

const request = async (path: string, timeoutMs: number, body?: object, headers?: Record<string, string>) => {
  const response = await fetch(urlOf(path), {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${localStorage.getItem(tokenKey)}`, ...headers },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(timeoutMs)
  })
  if (response.ok) return response
  const { message, intentId }: Omit<Problem, "error"> = await response
    .json()
    .catch(() => ({ message: response.statusText }))
  throw new Refused(response.status, message, intentId)
}

/** Erasing writes a whole SQLite file anew, and a reload may start an agent, so a change is given much longer. */
const [readingMs, changingMs] = [15_000, 120_000]

export const get = async <A>(path: string, token?: string): Promise<A> =>
  (await request(path, readingMs, undefined, token === undefined ? {} : { authorization: `Bearer ${token}` })).json()

/** Undefined if there is nothing new. */
export const poll = async <A>(path: string): Promise<A | undefined> => {
  const response = await request(path, readingMs)
  return response.status === 204 ? undefined : response.json()
}

export const post = (path: string, body: object = {}, headers?: Record<string, string>): Promise<Response> =>
  request(path, changingMs, body, headers)

export const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms))

/** What most lists of the API give. */
export interface Items<A> {
  readonly items: ReadonlyArray<A>
  readonly total?: number
}
