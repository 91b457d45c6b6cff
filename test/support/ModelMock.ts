import { once } from "node:events"
import { createServer, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { json } from "node:stream/consumers"
import { Effect } from "effect"

export interface ModelRequest {
  /** The whole conversation, with each message's content as text. */
  readonly messages: ReadonlyArray<{ role: string; text: string }>
  /** Its last message: the user's, or a tool's result. */
  readonly last: { role: string; text: string }
  readonly tools: ReadonlyArray<string>
}

/** `hang` keeps the response open after `text`. `status` refuses the request, with `text` as the error. */
export interface ModelReply {
  readonly text?: string
  readonly tool?: { name: string; input: object }
  readonly hang?: boolean
  readonly status?: number
}

export type Model = (request: ModelRequest) => ModelReply

interface Body {
  messages: Array<{ role: string; content: null | string | Array<{ type: string; text?: string }> }>
  tools?: Array<{ function: { name: string } }>
}

const respond = (response: ServerResponse, { text, tool, hang, status }: ModelReply, id: string) => {
  if (status) {
    response.writeHead(status, { "content-type": "application/json" })
    return void response.end(JSON.stringify({ error: { message: text } }))
  }
  const chunk = (delta: object, finish_reason: string | null = null) =>
    response.write(`data: ${JSON.stringify({ id, model: "mock", choices: [{ index: 0, delta, finish_reason }] })}\n\n`)
  response.writeHead(200, { "content-type": "text/event-stream" })
  for (const content of text?.match(/.{1,5}/gsu) ?? []) chunk({ role: "assistant", content })
  if (tool) {
    const call = { name: tool.name, arguments: JSON.stringify(tool.input) }
    chunk({ tool_calls: [{ index: 0, id, type: "function", function: call }] })
  }
  if (hang) return
  chunk({}, tool ? "tool_calls" : "stop")
  response.end("data: [DONE]\n\n")
}

/** A streaming OpenAI-compatible model on loopback. Requests that offer no tools (for a title) skip `model`. */
export const startModelMock = (model: Model) =>
  Effect.acquireRelease(
    Effect.promise(async () => {
      const requests: Array<ModelRequest> = []
      const server = createServer(async (incoming, response) => {
        const body = (await json(incoming).catch(() => ({ messages: [] }))) as Body
        if (!body.tools?.length) return respond(response, { text: "A title" }, "title")
        const messages = body.messages.map(({ role, content }) => ({
          role,
          text: Array.isArray(content) ? content.map((p) => p.text ?? `<${p.type}>`).join("\n") : (content ?? "")
        }))
        const request = { messages, last: messages.at(-1)!, tools: body.tools.map((tool) => tool.function.name) }
        respond(response, model(request), `call_${requests.push(request)}`)
      })
      await once(server.listen(0, "127.0.0.1"), "listening")
      return { server, requests, port: (server.address() as AddressInfo).port }
    }),
    ({ server }) => Effect.sync(() => server.close().closeAllConnections())
  )
