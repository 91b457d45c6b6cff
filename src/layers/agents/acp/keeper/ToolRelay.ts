/**
 * The address at which a kept agent calls the gateway's own tools. A call waits here while no gateway runs, and goes to
 * the next gateway if the last one died before it had answered.
 */
import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http"
import { buffer } from "node:stream/consumers"
import { pipeline } from "node:stream/promises"
import { setTimeout as delay } from "node:timers/promises"
import { callerOf, newKey, type ToolServer, tokenFor } from "../CallerTokens.js"
import { callHeader } from "./Protocol.js"

export interface ToolRelay {
  readonly address: ToolServer
  readonly forwardTo: (gateway: ToolServer | undefined) => void
}

const maxBodyBytes = 8 * 1024 * 1024

export const startRelay = async (): Promise<ToolRelay> => {
  const key = newKey()
  let gateway: ToolServer | undefined

  const relay = async (call: IncomingMessage, response: ServerResponse) => {
    const callerId = callerOf(key, call.headers.authorization ?? "")
    if (callerId === undefined) return response.writeHead(401).end()
    let bytes = 0
    const body = await buffer(
      call.on("data", (piece: Buffer) => (bytes += piece.length) > maxBodyBytes && call.destroy())
    )
    const id = randomUUID()

    /** An answer counts only once its body has begun, since a streamed one has its headers before the tool has run. */
    const deliver = async ({ port, key }: ToolServer) => {
      const headers = { ...call.headers, authorization: tokenFor(key, callerId), [callHeader]: id }
      const sent = request({ host: "127.0.0.1", port, path: call.url, method: call.method, headers, agent: false })
      const answer = await new Promise<IncomingMessage>((resolve, reject) =>
        sent.on("error", reject).end(body).once("response", resolve)
      )
      const rest = answer[Symbol.asyncIterator]()
      const first: IteratorResult<Buffer> = await rest.next()
      return { answer, rest, first: first.done ? "" : first.value }
    }

    while (!response.destroyed) {
      const delivered = gateway && (await deliver(gateway).catch(() => undefined))
      if (delivered) {
        const { answer, first, rest } = delivered
        response.writeHead(answer.statusCode ?? 502, answer.headers).write(first)
        return pipeline(rest, response)
      }
      await delay(100)
    }
  }

  const server = createServer((call, response) => void relay(call, response).catch(() => response.destroy()))
  await once(server.listen(0, "127.0.0.1"), "listening")
  const address = server.address()
  return {
    address: { port: typeof address === "string" ? 0 : (address?.port ?? 0), key },
    forwardTo: (next) => (gateway = next)
  }
}
