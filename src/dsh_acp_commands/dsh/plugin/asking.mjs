// Approvals and questions go out in the feed, behind the tool call that they are about. `answer` brings the reply.

export function askingMethods({ ctx, link, threads }) {
  const open = new Map()
  let lastId = 0

  /** Resolves with the answer, or with nothing if the user gave none. */
  function ask({ agent, signal }, event) {
    if (signal?.aborted) return Promise.resolve()
    const id = ++lastId
    link.emit(agent.id, { ...event, id })
    const withdraw = () => {
      link.emit(agent.id, { type: 'ask-withdrawn', id })
      open.get(id)()
    }
    signal?.addEventListener('abort', withdraw)
    return new Promise((resolve) => open.set(id, resolve)).finally(() => {
      signal?.removeEventListener('abort', withdraw)
      open.delete(id)
    })
  }

  ctx.on('approval/request', async (request, next) => {
    if (!threads.has(request.agent.id)) return next()
    const { toolName, callId, reason } = request
    return (await ask(request, { type: 'approval', toolName, callId, reason })) ?? 'cancelled'
  })

  ctx.on('user-questions/request', async (request, next) => {
    if (!threads.has(request.agent?.id)) return next()
    const answers = await ask(request, { type: 'questions', questions: request.questions })
    if (answers) return { answers }
    if (!request.signal?.aborted) {
      // The user wants to type, so neither the turn nor a goal may go on.
      threads.get(request.agent.id).awaitsUser = true
      if (ctx.get('goals')?.get(request.agent)?.activation === 'armed') ctx.get('goals').disarm(request.agent)
    }
    const error = new Error('The user did not answer, and will reply in a message.')
    throw Object.assign(error, { name: 'UserQuestionError', code: 'ASK_CANCELLED' })
  })

  return { answer: ({ id, answer }) => open.get(id)?.(answer ?? undefined) }
}
