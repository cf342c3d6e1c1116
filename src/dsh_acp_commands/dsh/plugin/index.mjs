// Hands dsh's services to the Python side. Requests come in; results and one ordered feed go out.
import { accountMethods } from './account.mjs'
import { askingMethods } from './asking.mjs'
import { watchAgents } from './feed.mjs'
import { historyMethods } from './history.mjs'
import { openLink } from './link.mjs'
import { listingMethods } from './listing.mjs'
import { watchShellOutput } from './shell.mjs'
import { stateMethods } from './state.mjs'
import { threadMethods } from './threads.mjs'
import { workMethods } from './work.mjs'

export const name = 'dsh-acp-commands'
export const inject = ['loader']

const ASK_USER = '@deepseek-ai/dsh-tool-ask-user'
const PARTS = [threadMethods, stateMethods, workMethods, askingMethods, historyMethods, listingMethods, accountMethods]

// Our heap tuning has done its work by now, and must not reach the agent's shell.
if (process.env.DSH_ACP_NODE_OPTIONS !== undefined) {
  const original = JSON.parse(process.env.DSH_ACP_NODE_OPTIONS)
  if (original === null) delete process.env.NODE_OPTIONS
  else process.env.NODE_OPTIONS = original
}

export function apply(ctx) {
  const methods = { hello, ping() {} }
  const link = openLink(methods)
  // The other rows are not all active yet.
  ctx.get('appReady').onReady(link.listen)

  async function hello({ needs, required }) {
    const load = (name) => ctx.loader.import(`@deepseek-ai/${name}`)
    const services = Object.entries(needs)
    const absent = services.filter(([name]) => !ctx.get(name)).map(([name]) => name)
    const outdated = services
      .filter(([name]) => ctx.get(name))
      .flatMap(([name, calls]) => calls.filter((call) => !ctx.get(name)[call]).map((call) => `${name}.${call}`))
    const llm = await load('dsh-llm')
    const usable = outdated.length === 0 && !required.some((name) => absent.includes(name))
    if (usable) await mount({ ctx, link, load, llm, threads: new Map() })
    return { version: llm.APP_IDENTITY?.version ?? 'unknown', absent, outdated }
  }

  async function mount(dsh) {
    dsh.thread = (id) => {
      if (!dsh.threads.has(id)) throw new Error(`thread ${id} is not open`)
      return dsh.threads.get(id)
    }
    const mounted = [...ctx.loader.entries()].some((entry) => entry.options.name === ASK_USER)
    if (!mounted && ctx.get('userQuestions')) await ctx.plugin(await ctx.loader.import(ASK_USER))
    watchAgents(dsh)
    watchShellOutput(dsh)
    for (const part of PARTS) Object.assign(methods, part(dsh))
  }
}
