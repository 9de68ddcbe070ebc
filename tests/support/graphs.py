"""Objects that refer to each other, as the tests of graphs build them."""


class Branch:
    def __init__(self, length, up=None):
        self.length, self.up, self.down = length, up, []
        if up is not None:
            up.down.append(self)


def small_tree():
    """Its lengths are 1 to 4 in preorder. The third is a child of the second."""
    root = Branch(1.0)
    Branch(3.0, Branch(2.0, root))
    Branch(4.0, root)
    return root


def branches(root):
    found = [root]
    for child in root.down:
        found += branches(child)
    return found


def lengths(root):
    """The lengths in preorder, once each branch is known to point to its own parent."""
    assert root.up is None
    assert all(child.up is each for each in branches(root) for child in each.down)
    return [each.length for each in branches(root)]


class Town:
    def __init__(self, name, height):
        self.name, self.height, self.roads = name, height, {}


def triangle():
    """Three towns, each with a road of some length to the next."""
    towns = [Town("a", 1.0), Town("b", 2.0), Town("c", 4.0)]
    for at, town in enumerate(towns):
        town.roads[towns[(at + 1) % 3]] = 10.0 + at
    return towns
