/** Calls to the gateway. The token is kept for this origin alone, and travels only in a header. */
import type { Problem } from "../src/programs/http/Problem.js"

const tokenKey = "postrider.token"

/** The gateway answered, and said no. */
export class Refused extends Error {
  constructor(
    readonly status: number,
    message: string
  ) {
    super(message)
  }
}

export const hasToken = (): boolean => localStorage.getItem(tokenKey) !== null

export const keepToken = (token: string | undefined): void =>
  token === undefined ? localStorage.removeItem(tokenKey) : localStorage.setItem(tokenKey, token)

const request = async (path: string, body?: object, token = localStorage.getItem(tokenKey)) => {
  const response = await fetch(new URL(path, `${location.origin}${location.pathname.replace(/\/?$/, "/")}`), {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${token}` },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(15_000)
  })
  if (response.ok) return response
  const { message }: Pick<Problem, "message"> = await response.json().catch(() => ({ message: response.statusText }))
  throw new Refused(response.status, message)
}

export const get = async <A>(path: string, token?: string): Promise<A> => (await request(path, undefined, token)).json()

/** Undefined if there is nothing new. */
export const poll = async <A>(path: string): Promise<A | undefined> => {
  const response = await request(path)
  return response.status === 204 ? undefined : response.json()
}

export const post = (path: string, body: object = {}): Promise<Response> => request(path, body)

export const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms))

/** Runs an operator's action, shows any refusal, and refreshes the page. */
export type Act = (path: string, body?: object) => Promise<void>
