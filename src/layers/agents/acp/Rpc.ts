/**
 * JSON-RPC with an agent, a message to a line. The protocol's SDK is not used for this, since it cannot wait for the
 * answer to a request that another process has made, and it stops at the first line that is no message.
 */
import type * as Acp from "@agentclientprotocol/sdk"
import * as Predicate from "effect/Predicate"
import type { Order } from "./keeper/Protocol.js"

export const errorCodes = { methodNotFound: -32601, invalidParams: -32602 }

/** The agent has answered a request with an error. */
export class RpcError extends Error {
  constructor(
    message: string,
    readonly code: number | undefined,
    readonly data: unknown
  ) {
    super(message)
  }
}

interface Params {
  readonly sessionId?: unknown
  readonly [name: string]: unknown
}

interface Message {
  readonly id?: unknown
  readonly method?: unknown
  readonly params?: Params | null
  readonly result?: unknown
  readonly error?: { readonly code?: unknown; readonly message?: unknown; readonly data?: unknown } | null
}

/** A notification or a request from the agent. */
export interface Call {
  readonly method: unknown
  readonly sessionId: string | undefined
  readonly params: Params
}

export interface Request extends Call {
  /** The number of its line, which no other request of this process has. */
  readonly line: number
  readonly answer: (answer: { readonly result: unknown } | { readonly error: object }) => void
}

export interface Handlers {
  readonly onJunk: (junk: string) => void
  readonly onNotification: (call: Call) => void
  /** It may give back what is to be done if the agent withdraws the request. */
  readonly onRequest: (request: Request) => (() => void) | undefined
}

type Method = Acp.AgentRequestMethod | "session/set_model" | "_postrider/ping" | "_session/steering"
type ParamsOf<M> = M extends Acp.AgentRequestMethod ? Acp.AgentRequestParamsByMethod[M] : Params
type ResultOf<M> = M extends Acp.AgentRequestMethod ? Acp.AgentRequestResponsesByMethod[M] : unknown

export interface Rpc {
  /** `notes` go to the keeper together with the request, whose id they may hold. */
  readonly request: <M extends Method>(
    method: M,
    params: ParamsOf<M>,
    notes?: (id: number) => Order["notes"]
  ) => Promise<ResultOf<M>>
  /** Waits for the answer to a prompt that an earlier gateway has sent. */
  readonly expect: (id: number, sessionId: string) => Promise<Acp.PromptResponse>
  readonly cancel: (sessionId: string) => void
  /** Takes in a line of the agent's, and says which session it was about. */
  readonly receive: (text: string, line: number) => string | undefined
  /** How many messages have come, which shows whether the agent is alive. */
  readonly received: () => number
  /** Fails every request, from now on too. */
  readonly close: () => void
  readonly isOpen: () => boolean
}

const maxGuesses = 20

const parse = (text: string): Message | undefined => {
  try {
    const value = JSON.parse(text)
    return Predicate.hasProperty(value, "jsonrpc") ? (value as Message) : undefined
  } catch {
    return undefined
  }
}

/** Junk that has no newline of its own ends up in front of the next message, so each brace is tried as its start. */
const readMessage = (line: string, onJunk: Handlers["onJunk"]): Message | undefined => {
  let start = 0
  let message = parse(line)
  for (
    let guess = 0;
    message === undefined && guess < maxGuesses && (start = line.indexOf('{"', start + 1)) !== -1;
    guess++
  )
    message = parse(line.slice(start))
  const junk = message ? line.slice(0, start) : line
  if (junk.trim() !== "") onJunk(junk)
  return message
}

const sessionIn = (params: unknown) =>
  Predicate.hasProperty(params, "sessionId") && Predicate.isString(params.sessionId) ? params.sessionId : undefined

/** Ids start at `firstId`, above any that an earlier gateway has used. */
export const makeRpc = (tell: (order: Order) => void, firstId: number, handlers: Handlers): Rpc => {
  const ours = new Map<
    unknown,
    { readonly sessionId: string | undefined; readonly settle: (answer?: Message) => void }
  >()
  const theirs = new Map<unknown, { readonly sessionId: string | undefined; readonly withdraw: () => void }>()
  let nextId = firstId
  let received = 0
  let isOpen = true

  const send = (message: object, beside?: Order) =>
    tell({ ...beside, line: JSON.stringify({ jsonrpc: "2.0", ...message }) })

  // The answers are taken as the protocol's types. What is kept of them is decoded where it is read.
  const expect = <A>(id: number, sessionId: string | undefined) =>
    new Promise<A>((resolve, reject) => {
      const settle = (answer?: Message) => {
        if (answer === undefined) return reject(new Error("The connection is closed"))
        if (!answer.error) return resolve(answer.result as A)
        const { message, code, data } = answer.error
        reject(new RpcError(String(message), Predicate.isNumber(code) ? code : undefined, data))
      }
      if (isOpen) ours.set(id, { sessionId, settle })
      else settle()
    })

  const receive: Rpc["receive"] = (text, line) => {
    const message = isOpen ? readMessage(text, handlers.onJunk) : undefined
    if (message === undefined) return undefined
    received++
    const { id, method } = message
    if (method === undefined) {
      const request = ours.get(id)
      ours.delete(id)
      request?.settle(message)
      return request?.sessionId
    }
    const params = message.params ?? {}
    if (method === "$/cancel_request") {
      const request = theirs.get(params.requestId)
      request?.withdraw()
      return request?.sessionId
    }
    const sessionId = sessionIn(params)
    if (id === undefined) handlers.onNotification({ method, sessionId, params })
    else {
      const answer: Request["answer"] = (outcome) => {
        theirs.delete(id)
        send({ id, ...outcome }, { answers: line })
      }
      theirs.set(id, { sessionId, withdraw: () => withdraw?.() })
      const withdraw = handlers.onRequest({ method, sessionId, params, line, answer })
    }
    return sessionId
  }

  return {
    request: (method, params, notes) => {
      const id = nextId++
      send({ id, method, params }, { notes: notes?.(id) })
      return expect(id, sessionIn(params))
    },
    expect,
    cancel: (sessionId) => send({ method: "session/cancel", params: { sessionId } }),
    receive,
    received: () => received,
    close: () => {
      isOpen = false
      for (const request of ours.values()) request.settle()
      ours.clear()
    },
    isOpen: () => isOpen
  }
}
