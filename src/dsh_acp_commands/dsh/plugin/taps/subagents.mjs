// dsh refuses a subagent more access without asking anyone. This lets through what the user's rules or answer allowed.
import { insist, internalsOf } from '../services.mjs'
import { takeEscalation } from '../tools/ruling.mjs'

export function tapSubagentAccess() {
  if (!internalsOf('approval')) return
  const approval = insist('approval', internalsOf('approval'), ['decide'])
  const { decide } = approval
  approval.decide = async function (request, session) {
    const decision = session.header.origin === 'subagent' && !request.signal?.aborted && takeEscalation(request)
    return decision || decide.call(this, request, session)
  }
}
