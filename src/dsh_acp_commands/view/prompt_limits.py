"""Refuses a prompt that is too much for the model or for dsh, and says what to change."""

from dsh_acp_commands.dsh.values import ImageLimits, ImagePart, ThreadState
from dsh_acp_commands.view.prompt import BadPrompt, Prompt

# dsh compacts at four fifths of the window, and cannot compact the one message that it is answering.
MAX_SHARE_OF_CONTEXT = 0.75


def check_fits(prompt: Prompt, state: ThreadState, limits: ImageLimits | None) -> None:
    """A message that the model rejects would stay in the thread, and fail every turn after it."""
    model = state.route.model
    if prompt.images and "image" not in state.model.modalities:
        setting = (
            " If it is on a server of your own and can, add `input: [text, image]` to it in your cordis.patch.yml."
        )
        advice = "Pick one that can, or remove the image." + setting * (not state.route.is_deepseek)
        raise BadPrompt(f"The model {model} cannot see images. {advice}")
    if limits:
        _check_images(prompt.images, limits)
    tokens = sum(map(_estimate_tokens, [prompt.line, *prompt.files]))
    if state.model.context_window and tokens > (limit := int(state.model.context_window * MAX_SHARE_OF_CONTEXT)):
        raise BadPrompt(
            f"The prompt is too big: about {tokens:,} tokens, where {model} takes {limit:,} in one message. "
            "Nothing was sent. Save the text in a file and ask the agent to read the parts it needs."
        )


def _check_images(images: list[ImagePart], limits: ImageLimits) -> None:
    sizes = [len(image.data.rstrip("=")) * 3 // 4 for image in images]
    if len(images) > limits.max_images_per_message:
        raise BadPrompt(f"A message takes at most {limits.max_images_per_message} images. Send them in several.")
    if max(sizes, default=0) > limits.max_image_bytes:
        raise BadPrompt(f"An image can have at most {limits.max_image_bytes / 2**20:.3g} MiB. Scale it down.")
    if sum(sizes) > limits.max_message_image_bytes:
        raise BadPrompt(
            f"A message takes at most {limits.max_message_image_bytes / 2**20:.3g} MiB of images. Send fewer."
        )


def refused_attachment(code: str, message: str, limits: ImageLimits | None) -> BadPrompt:
    if limits and code in ("IMAGE_TOO_MANY_PIXELS", "IMAGE_DIMENSION_TOO_LARGE"):
        most = f"{limits.max_image_dimension:,} pixels a side, and {limits.max_image_pixels:,} in all"
        return BadPrompt(f"An image can have at most {most}. Scale it down.")
    is_bad_format = "IMAGE" in code and "LARGE" not in code
    advice = "Send a PNG, JPEG, WebP or GIF" if is_bad_format else "Name its path in the message instead"
    return BadPrompt(f"dsh cannot use the attachment: {message.rstrip('.')}. {advice}.")


def _estimate_tokens(text: str) -> int:
    """DeepSeek's rule of thumb: 0.3 tokens for an English character, 0.6 for a Chinese one."""
    ascii_count = len(text.encode("ascii", "ignore"))
    return int(0.3 * ascii_count + 0.6 * (len(text) - ascii_count))
