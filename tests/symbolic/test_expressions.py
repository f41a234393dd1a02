def test_a_rate_can_stall_and_a_law_can_take_each_populations_density():
    assert evaluate("4*Max(0, 1 - u/2000)", np.array([1000, 3000])).tolist() == [2, 0]
    assert evaluate("1 - (u1 + 0.5*u2)/1000 + u/1e4", 200, 400) == pytest.approx(0.66)
