// Reads and changes what a thread is set to: mode, preset, model, and what its menu offers.
import { usageOf } from './feed.mjs'
import { catalogue } from './routes.mjs'

export function stateMethods(dsh) {
  const { ctx } = dsh

  async function state({ threadId }) {
    const { agent, route, servers } = dsh.thread(threadId)
    const { session } = agent
    const [llm, presets] = [ctx.get('llm'), ctx.get('permissionPresets')]
    const cwd = ctx.get('workingDirectory')?.get(session) ?? session.header.cwd
    const [providers, model, skills = []] = await Promise.all([
      catalogue(llm),
      llm.resolveModelInfo(route.provider, route.model).catch(() => undefined),
      ctx.get('skills')?.list({ cwd, scope: agent }).catch(console.error),
    ])
    const plan = ctx.get('planMode')?.get(agent)
    const tools = servers.length > 0 ? ctx.get('tools').schemas(agent).map((tool) => tool.name) : []
    const toolsOf = (prefix) => tools.filter((tool) => tool.startsWith(prefix)).map((tool) => tool.slice(prefix.length))
    return {
      cwd,
      route,
      providers,
      contextWindow: model?.context?.contextWindow,
      modalities: model?.inputModalities,
      reasoning: model?.reasoning,
      planning: plan && (plan.pending ?? plan.active),
      preset: presets?.current(session),
      presets: presets?.catalog().options.map((option) => ({ ...option, ...presets.resolve(option.value) })),
      goal: ctx.get('goals')?.get(agent),
      title: ctx.get('sessionProjections').stateOf(session, 'title'),
      usage: usageOf(ctx, session),
      uploadsFeedback: ![undefined, 'disabled'].includes(ctx.get('sessionTelemetry')?.sharing),
      feedbackUrl: ctx.get('sessionTelemetry') && (await collectorUrl()),
      commands: ctx.get('commands').list(agent),
      skills: skills.filter((skill) => skill.invocation.userInvocable),
      servers: servers.map(({ name, state, error }) => ({ name, state, error, tools: toolsOf(`mcp__${name}__`) })),
    }
  }

  async function collectorUrl() {
    const row = [...ctx.loader.entries()].find((entry) => entry.options.id === 'session-telemetry-otel')
    const { interpolate } = await dsh.load('cordis-plugin-loader')
    return row && interpolate(row.ctx, row.options.config)?.exporter?.url
  }

  async function configure({ threadId, planning, preset, route }) {
    const thread = dsh.thread(threadId)
    const { agent } = thread
    if (planning !== undefined) ctx.get('planMode').set(agent, planning)
    if (preset !== undefined) {
      // As /permission does it, so that the model hears of the change.
      const setPolicy = (policy) => ctx.get('approval').setPolicy(agent, policy)
      ctx.get('permissionPresets').apply(agent.session, preset, setPolicy)
    }
    if (route !== undefined) {
      await ctx.get('llm').resolveCallConfig(route)
      agent.session.append('model/selection', route)
      thread.route = route
    }
  }

  return { state, configure }
}
