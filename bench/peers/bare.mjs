// The floor: it polls, prompts the agent, and posts the answer as plain text. It stores nothing and checks nothing.
import { request } from "node:http"
import { json } from "node:stream/consumers"
import { startAgent } from "./AcpClient.mjs"

const { apiRoot, token, acp } = JSON.parse(process.argv[2])
const prompt = await startAgent(acp)

const call = (method, params) =>
  new Promise((resolve) => {
    request(`${apiRoot}/bot${token}/${method}`, { method: "POST" }, (response) => resolve(json(response))).end(
      JSON.stringify(params)
    )
  })

const answer = async ({ chat, text }) => {
  let said = ""
  await prompt(chat.id, text, (piece) => (said += piece))
  await call("sendMessage", { chat_id: chat.id, text: said })
}

for (let offset = 0; ; )
  for (const { update_id, message } of (await call("getUpdates", { offset, timeout: 30 })).result) {
    offset = update_id + 1
    void answer(message)
  }
