// Plan mode's instructions go at the end of the history. At the start of the request they would cost the whole cache.
import { threadServedBy } from '../live/threads.mjs'
import { on } from '../services.mjs'

const SECTION = 'plan:policy'

export function watch() {
  on('system-prompt/assemble', async (_, { agent }, next) => {
    const assembly = await next()
    const section = assembly.sections.find(({ name, text }) => name === SECTION && text)
    // With no context at all, the user's profile suppresses them, and the section has to stay.
    if (!section || assembly.contexts.length === 0 || !threadServedBy(agent?.session)) return assembly
    const sections = assembly.sections.filter((each) => each !== section)
    return { ...assembly, sections, contexts: [...assembly.contexts, section] }
  })
}
