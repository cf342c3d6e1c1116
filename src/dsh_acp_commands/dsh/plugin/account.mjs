// The DeepSeek key, and the checks that `doctor` makes without a thread.
import { describe } from './link.mjs'
import { defaultRoute } from './routes.mjs'

const DEEPSEEK = 'deepseek-official'

export function accountMethods(dsh) {
  const { ctx } = dsh

  /** A profile may keep the key under another name. */
  function keyName() {
    const route = ctx.get('llm').listConfigurableProviders().find(({ provider }) => provider === DEEPSEEK)
    const section = ctx.get('settings')?.describe().find(({ ns }) => ns === route?.settingsNs)
    return route?.settingsPath.reduce((value, key) => value?.[key], section?.value)?.apiKeyEnv ?? 'DEEPSEEK_API_KEY'
  }

  async function key({ route }) {
    const name = keyName()
    const { configured, source } = await ctx.get('credentials').describe(name)
    const { provider } = await defaultRoute(dsh, route)
    return { name, source: configured ? source : undefined, needed: provider === DEEPSEEK }
  }

  async function storeKey({ secret }) {
    await (secret ? ctx.get('credentials').set(keyName(), secret) : ctx.get('credentials').unset(keyName()))
  }

  /** Why shell commands cannot be confined here, or nothing. */
  async function sandboxFault() {
    try {
      await ctx.get('sandbox').confine([process.execPath], { mode: 'read-only', workspaceRoot: process.cwd() })
    } catch (error) {
      return describe(error)
    }
  }

  const commandNames = () => ctx.get('commands').list().map(({ name }) => name)

  return { key, storeKey, sandboxFault, commandNames }
}
