import colorsys

import numpy as np
import pytest
from PIL import Image

import clarion
from clarion import particles
from clarion.render import Camera, Look, Splatter

SIZE = (65, 49)
MIDDLE = (24, 32)
BLACK = (0, 0, 0)


def splatter_from_the_front(ctx, **look):
    return Splatter(ctx, SIZE, Look(**{"background": BLACK} | look), Camera(position=(0, -5, 0), target=(0, 0, 0)))


def picture(splatter, systems, advance=0.0):
    splatter.draw(systems, advance)
    return splatter.read()[..., :3].astype(int)


def blob(count=3000, seed=0):
    return np.random.default_rng(seed).normal(size=(count, 3)) * 0.4


@pytest.mark.parametrize("mode", ["additive", "opaque"])
def test_up_is_up_and_each_frame_starts_clear(ctx, cloud, mode):
    splatter = splatter_from_the_front(ctx, mode=mode, glow=0, point_size=1, background=(0.2, 0.4, 0.6))
    system = cloud([(1, 0, 1)], velocity=[(-10, 0, 0)])
    for x in 1, 0, -1, -2:
        drawn = picture(splatter, system, 0.1 * (x < 1))
        focal = 24.5 / np.tan(np.radians(17.5))
        assert np.argwhere((drawn != (51, 102, 153)).any(axis=2)).tolist() == [
            [int(24.5 - focal / 5), int(32.5 + x * focal / 5)]
        ]
    assert system.time == pytest.approx(0.3)
    assert splatter.read().shape == (49, 65, 4) and (splatter.read()[..., 3] == 255).all()


@pytest.mark.parametrize("mode", ["additive", "opaque"])
def test_plain_atomics_give_the_same_picture(ctx, cloud, mode, monkeypatch):
    systems = [cloud(blob(), (1, 0.5, 0.1)), cloud(blob(200, 1), (0.1, 0.5, 1), size=0.3)]
    wide = picture(splatter_from_the_front(ctx, mode=mode), systems)
    monkeypatch.setattr("clarion.render._renderer._has_wide_atomics", lambda ctx: False)
    assert wide.max() > 150
    assert np.abs(picture(splatter_from_the_front(ctx, mode=mode), systems) - wide).max() <= 1


def test_the_tone_curve_keeps_hue(ctx, cloud):
    drawn = picture(splatter_from_the_front(ctx), cloud(blob(50_000), (0.2, 0.5, 1.0))).reshape(-1, 3)
    hues = [colorsys.rgb_to_hsv(*pixel)[0] for pixel in drawn[drawn.max(axis=1) > 40]]
    assert len(hues) > 200
    np.testing.assert_allclose(hues, colorsys.rgb_to_hsv(0.2, 0.5, 1.0)[0], atol=0.03)


def test_exposure_ignores_the_count_and_a_hot_spot(ctx, cloud):
    def brightness(systems):
        return np.median(picture(splatter_from_the_front(ctx, point_size=1, exposure=0.15), systems)[15:20, 25:40])

    few = cloud(blob(50_000))
    usual = brightness(few)
    assert 80 < usual < 240
    assert brightness(cloud(blob(500_000))) == pytest.approx(usual, rel=0.1)
    assert brightness([few, cloud(np.tile((0.5, 0, -1), (500_000, 1)))]) == pytest.approx(usual, rel=0.1)


def test_exposure_adapts_gradually(ctx, cloud):
    splatter, system = splatter_from_the_front(ctx, point_size=1, exposure=0.15), cloud(blob(50_000))
    before = picture(splatter, system)[MIDDLE][0]
    system.appearance.colors = [(0.4, 0.4, 0.4)]
    levels = [picture(splatter, system, 0.1)[MIDDLE][0] for _ in range(25)]
    assert levels[0] < before - 30 and levels == sorted(levels) and levels[-1] == pytest.approx(before, abs=3)


def test_glow_spreads_light_and_can_be_turned_off(ctx, cloud):
    splatter, system = splatter_from_the_front(ctx, point_size=4), cloud([(0, 0, 0)])
    assert picture(splatter, system)[24, 35].min() > 0
    splatter.look.glow = 0
    assert picture(splatter, system)[24, 35].max() == 0


@pytest.mark.parametrize("size", [0.0, 0.5])
def test_the_nearer_particle_hides_the_farther_in_either_order(ctx, cloud, wide_atomics, size):
    near, far = cloud([(0, -1, 0)], (0, 0, 1), size), cloud([(0, 1, 0)], (1, 0, 0), size * 3)
    splatter = splatter_from_the_front(ctx, mode="opaque")
    drawn = picture(splatter, [near, far])
    np.testing.assert_array_equal(drawn, picture(splatter, [far, near], 0.01))
    assert drawn[MIDDLE][2] > 150 > drawn[MIDDLE][0]
    assert near.time == pytest.approx(0.01)
    if size:
        assert drawn[24, 39, 0] > 50 > drawn[24, 39, 2]


def test_opaque_balls_intersect(ctx, cloud):
    small, large = cloud([(0, -0.2, 0)], (0, 0, 1), 0.4), cloud([(0, 0, 0)], (1, 0, 0), 2.0)
    red, _, blue = picture(splatter_from_the_front(ctx, mode="opaque"), [small, large])[MIDDLE]
    assert red > 150 > blue


@pytest.mark.parametrize("mode", ["additive", "opaque"])
@pytest.mark.parametrize("size", [0.0, 0.5])
def test_particles_out_of_sight_draw_nothing(ctx, cloud, mode, size):
    unseen = cloud([(0, -9, 0), (0, -5, 0), (1e30, 0, 0), (0, 0, -1e30), (3e38, 3e38, 3e38)], size=size)
    clear = cloud([(0, 0, 0)], (1, 1, 1, 0), size)
    overflowing = cloud([(3e38, 0, 0), (0, 3e38, 0)], size=size, velocity=[(3e38, 0, 0), (0, 3e38, 0)])
    assert not picture(splatter_from_the_front(ctx, mode=mode), [unseen, clear, overflowing], 0.4).any()


def test_nothing_to_draw(ctx):
    splatter = Splatter(ctx, (3, 1), Look(background="#102030"))
    assert (picture(splatter, particles.System(ctx, capacity=10), 0.1) == (16, 32, 48)).all()
    assert (picture(splatter, []) == (16, 32, 48)).all()


def test_resizing_and_changing_mode_equal_a_fresh_start(ctx, cloud):
    splatter, system = Splatter(ctx, (40, 40)), cloud(blob())
    splatter.draw(system)
    for mode, size in ("additive", SIZE), ("opaque", SIZE), ("opaque", (30, 70)), ("additive", (30, 70)):
        splatter.look.mode = mode
        if size != splatter.size:
            splatter.resize(size)
        np.testing.assert_array_equal(picture(splatter, system), picture(Splatter(ctx, size, Look(mode=mode)), system))


def test_reading_late_and_saving(ctx, cloud, tmp_path):
    splatter = splatter_from_the_front(ctx)
    drawn = picture(splatter, cloud(blob()))
    splatter.save(tmp_path / "a.png")
    event = splatter.read_async()
    splatter.draw([])
    np.testing.assert_array_equal(event.result()[..., :3], drawn)
    with Image.open(tmp_path / "a.png") as image:
        np.testing.assert_array_equal(image, drawn)
    for name in "a.nonsense", "a.png/b.png":
        with pytest.raises(clarion.FileError, match=name):
            splatter.save(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]
    splatter.save(tmp_path / "new/folders/a.png")
    assert (tmp_path / "new/folders/a.png").is_file()


def test_bad_arguments(ctx, cloud):
    system = cloud([(0, 0, 0)])
    for size in (0, 10), (10, 10**6), (1.5, 2), 100, (1, 2, 3):
        with pytest.raises(clarion.ArgumentError, match="size"):
            Splatter(ctx, size)
    with pytest.raises(clarion.ArgumentError, match="expected a Look"):
        Splatter(ctx, SIZE, Camera())
    splatter = Splatter(ctx, SIZE)
    for advance in -1, np.nan, np.inf, "1":
        with pytest.raises(clarion.ArgumentError, match="advance"):
            splatter.draw(system, advance)
    with pytest.raises(clarion.ArgumentError, match="expected a System"):
        splatter.draw(np.zeros((3, 3)))
    with pytest.raises(clarion.ArgumentError, match="twice"):
        splatter.draw([system, system])


def test_a_change_shows_in_the_next_frame_after_any_number_of_like_ones(ctx, cloud):
    """Like frames of one system take a short way. Those of a list of systems never do."""
    changes = [
        lambda splatter, system: setattr(splatter.camera, "azimuth", 80),
        lambda splatter, system: setattr(splatter.look, "point_size", 3),
        lambda splatter, system: setattr(splatter, "look", Look(auto_exposure=False)),
        lambda splatter, system: setattr(splatter, "look", Look()),
        lambda splatter, system: setattr(system.appearance, "colors", [(0, 1, 0)]),
        lambda splatter, system: splatter.resize((40, 30)),
        lambda splatter, system: setattr(system.colliders[0], "visible", True),
    ]
    drawn = []
    for listed in False, True:
        splatter, system = Splatter(ctx, SIZE), cloud(blob(300), velocity=blob(300, 1))
        system.colliders.append(particles.PlaneCollider(position=(0, 0, -1), visible=False))
        drawn.append([])
        for change in changes:
            for _ in range(3):
                drawn[-1].append(picture(splatter, [system] if listed else system, 0.01))
            change(splatter, system)
        drawn[-1].append(picture(splatter, system, 0.01))
    assert all(map(np.array_equal, *drawn))


def test_drawing_goes_on_after_a_step_that_is_refused(ctx, cloud):
    splatter, system = splatter_from_the_front(ctx), cloud(blob(300))
    for _ in range(2):
        before = picture(splatter, system, 0.01)
    with pytest.raises(clarion.ArgumentError, match="steps"):
        splatter.draw(system, 1e9)
    np.testing.assert_allclose(picture(splatter, system, 0.01), before, atol=1)
