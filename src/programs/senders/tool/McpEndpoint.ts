/** The message tool's face in the Model Context Protocol. It loads when an agent first connects. */
import type { IncomingMessage, ServerResponse } from "node:http"
import { Readable } from "node:stream"
import { pipeline } from "node:stream/promises"
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server"
import * as z from "zod"
import { callHeader } from "../../../layers/agents/acp/keeper/Protocol.js"

/** What an agent passes. */
export interface ToolInput {
  readonly text?: string | undefined
  readonly files?: ReadonlyArray<string> | undefined
  readonly to?: string | undefined
}

/** Who makes a call. A keeper delivers a call again, with the same `callId`, if a gateway died before it answered. */
export interface CallOrigin {
  readonly callerId: string
  readonly callId: string | undefined
}

export interface Tool {
  readonly name: string
  /** The names that `to` may have. */
  readonly destinations: ReadonlyArray<string>
  readonly call: (origin: CallOrigin, input: ToolInput) => Promise<{ readonly text: string; readonly isError: boolean }>
}

const description =
  "Posts a message in the current conversation at once, before your turn ends: news of long work, or files. " +
  "Your final answer is posted by itself, so do not send it with this tool."

// The input may be matched with what the session reported, so nothing here may add, drop or change a field.
const inputSchema = (destinations: ReadonlyArray<string>) => {
  const message = z.strictObject({
    text: z.string().optional().describe("The message, in Markdown."),
    files: z.array(z.string()).optional().describe("Files to attach, by their paths in your working folder.")
  })
  if (destinations.length === 0) return message
  return message.extend({ to: z.enum(destinations).optional().describe("Another chat, instead of the current one.") })
}

/** Serves one HTTP request that has been authorized as this caller's. */
export type Endpoint = (callerId: string, request: IncomingMessage, response: ServerResponse) => Promise<void>

export const makeEndpoint = ({ name, destinations, call }: Tool): Endpoint => {
  const schema = inputSchema(destinations)
  const handler = createMcpHandler(({ authInfo }) => {
    const server = new McpServer({ name: "postrider", version: "1" })
    server.registerTool(name, { description, inputSchema: schema }, async (input: ToolInput) => {
      const { text, isError } = await call(
        { callerId: authInfo?.clientId ?? "", callId: authInfo?.token || undefined },
        input
      )
      return { content: [{ type: "text", text }], isError }
    })
    return server
  })
  return async (callerId, request, response) => {
    const { method = "GET", headersDistinct } = request
    const answer = await handler.fetch(
      new Request("http://127.0.0.1/mcp", {
        method,
        headers: Object.entries(headersDistinct).map(([header, values = []]) => [header, values.join(", ")]),
        body: method === "POST" ? request : null,
        duplex: "half"
      }),
      { authInfo: { clientId: callerId, token: headersDistinct[callHeader]?.[0] ?? "", scopes: [] } }
    )
    response.writeHead(answer.status, Object.fromEntries(answer.headers))
    await pipeline(Readable.from(answer.body ?? []), response)
  }
}
