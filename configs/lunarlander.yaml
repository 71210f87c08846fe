# Land between the flags, for a return over 200. It needs Box2D: pip install "gymnasium[box2d]"
# That builds from source, so first install SWIG and a C++ compiler, as with: apt install swig g++
trainer: dqn
env:
  id: LunarLander-v3
train:
  steps: 300_000
validation:
  every: 10_000
  episodes: 25
  stop_at: 245
