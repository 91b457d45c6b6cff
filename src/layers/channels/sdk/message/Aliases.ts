import type { ChannelSettings } from "../../../../schema/Config.js"

const comparable = (name: string): string => name.toLowerCase().replace(/^[+~]/, "")

/**
 * The id for a sender who has several names, all of which the platform vouches for: the one that `allowedUsers` or
 * `operators` has, as it is spelled there, or else `id`. Case and a leading `+` or `~` do not count.
 */
export const asListed = (
  { allowedUsers, operators }: ChannelSettings,
  id: string,
  ...aliases: ReadonlyArray<string>
): string => {
  const names = [id, ...aliases].map(comparable)
  return [...allowedUsers, ...operators].find((listed) => names.includes(comparable(listed))) ?? id
}
