"""For --import: MinAtar's and Atari's environments. They need minatar, ale-py and opencv-python."""

import ale_py  # noqa: F401
import minatar.gym

minatar.gym.register_envs()
