import numpy as np
import pytest
from gymnasium import spaces

from paceline.envs.spaces import Actions, Observations, UnsupportedSpace


def test_a_dict_encodes_by_key_whatever_the_order_of_space_or_observation():
    members = [("b", spaces.Discrete(3, start=-1)), ("a", spaces.Box(0, 9, (2,)))]
    for order in (members, members[::-1]):
        observations = Observations.of(spaces.Dict(order))
        for observation in ({"a": [7, 8], "b": 1}, {"b": 1, "a": [7, 8]}):
            assert observations.encode(observation)[0].tolist() == [[7, 8, 0, 0, 1]]


@pytest.mark.parametrize(
    ("shape", "stored"),
    [((40, 50, 3), (3, 40, 50)), ((4, 84, 84), (4, 84, 84)), ((32, 32), (1, 32, 32)), ((2, 16, 16, 3), (6, 16, 16))],
)
def test_images_stay_bytes_with_their_channels_first(shape, stored):
    (image,) = Observations.of(spaces.Box(0, 255, shape, np.uint8)).encode(np.ones(shape, np.uint8))
    assert (image.shape[1:], image.dtype) == (stored, np.uint8)


def test_moving_channels_keeps_each_pixel():
    picture = np.zeros((9, 10, 3), np.uint8)
    picture[4, 7, 2] = 255
    (image,) = Observations.of(spaces.Box(0, 255, (9, 10, 3), np.uint8)).encode(picture)
    assert np.argwhere(image).tolist() == [[0, 2, 4, 7]]


@pytest.mark.parametrize(
    ("space", "observation", "message"),
    [
        (spaces.Box(0, 1, (3,)), np.zeros(1), r"has shape \(1,\), but its space has \(3,\)"),
        (spaces.Discrete(3), -1, "-1 is outside its space, 0 to 2"),
    ],
)
def test_an_observation_that_breaks_its_space_is_refused(space, observation, message):
    with pytest.raises(ValueError, match=message):
        Observations.of(space).encode(observation)


def test_unsupported_spaces_say_what_is_supported():
    with pytest.raises(UnsupportedSpace, match="Text observations"):
        Observations.of(spaces.Dict(mission=spaces.Text(5)))
    with pytest.raises(UnsupportedSpace, match="a Box of floats"):
        Actions.of(spaces.Box(0, 5, (1,), np.int64))


def test_bounded_actions_reach_their_whole_range_and_no_further():
    actions = Actions.of(spaces.Box(np.float32([0, -5]), np.float32([1, 10])))
    decoded = actions.decode(np.float32([[-1, -1], [0, 0], [1, 1], [7, -7]]))
    assert decoded.tolist() == [[0, -5], [0.5, 2.5], [1, 10], [1, -5]]


def test_unbounded_actions_pass_unscaled():
    actions = Actions.of(spaces.Box(np.float32([-np.inf, 0]), np.float32([np.inf, np.inf])))
    assert actions.decode(np.float32([[-30, 20], [1, -2]])).tolist() == [[-30, 20], [1, 0]]


def test_discrete_actions_start_where_their_space_does():
    assert Actions.of(spaces.Discrete(3, start=-1)).decode(np.arange(3)) == [-1, 0, 1]
