// Twurple as a bot of the fake Twitch, which TWURPLE_MOCK_API_PORT points it to. It answers one message and prints it.
import { ApiClient } from "@twurple/api"
import { RefreshingAuthProvider } from "@twurple/auth"
import { EventSubWsListener } from "@twurple/eventsub-ws"

if (!process.env.TWURPLE_MOCK_API_PORT) throw new Error("Without TWURPLE_MOCK_API_PORT this would call Twitch itself")

const { clientId, clientSecret, refreshToken } = JSON.parse(process.argv[2])
const authProvider = new RefreshingAuthProvider({ clientId, clientSecret })
const self = await authProvider.addUserForToken({ refreshToken, expiresIn: 0, obtainmentTimestamp: 0 })
const apiClient = new ApiClient({ authProvider })
const channel = await apiClient.asUser(self, (api) => api.users.getUserByName("streamer"))

const listener = new EventSubWsListener({ apiClient })
listener.onSubscriptionCreateSuccess(() => console.log("subscribed"))
listener.onChannelChatMessage(channel.id, self, async (event) => {
  if (event.chatterId === self) return
  const reply = { replyParentMessageId: event.messageId }
  const answer = () => apiClient.asUser(self, (api) => api.chat.sendChatMessage(channel.id, "pong", reply))
  const dropped = await answer().catch((error) => error.code)
  const { id } = await answer()
  const mention = event.messageParts.find((part) => part.type === "mention").mention.user_id
  console.log(JSON.stringify({ text: event.messageText, chatter: event.chatterId, mention, dropped, id }))
  process.exit(0)
})
listener.start()
