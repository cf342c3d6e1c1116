// dsh stores a log before each step, but not after the last. Nothing is answered until this has run.
import { describe, refusal } from '../link/errors.mjs'
import { service } from '../services.mjs'

/** @import { Agent } from '../services.mjs' */

/** A mode that was picked during a turn waits in memory for a next step, which may never come. */
function commitPlanMode(agent) {
  const { active, pending } = service('planMode')?.get(agent) ?? {}
  if (pending === undefined || agent.status !== 'idle') return
  service('planMode').set(agent, active)
  service('planMode').set(agent, pending)
}

export async function store(/** @type {Agent} */ agent) {
  commitPlanMode(agent)
  await service('sessions')
    .flush(agent.session)
    .catch((error) => {
      throw refusal('NotStored', describe(error))
    })
}
