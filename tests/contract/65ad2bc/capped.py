from cowcheck.hardware import INT, Chains, L, Page, Table, X, ite

CAP = 2
PROPERTIES = {"shallow": "no read follows more than two links"}


class Capped(Chains):
    depth = Table(INT, Page)

    def page_copy(self, src, dst):
        depth = ite(self.linked[src], self.depth[src], 0)
        with self.when(depth < CAP):
            super().page_copy(src, dst)
            self.depth[dst] = depth + 1
        with self.when(depth >= CAP):
            self.say("{} is at the cap, so it is copied to {} in full", src, dst)
            self.put(dst, L, self.before.fetch(src, L))

    def properties(self):
        super().properties()
        second = self.source[X]
        third = self.source[second]
        too_long = self.linked[X] & self.linked[second] & self.linked[third]
        self.ensure("shallow", ~too_long, "the chain from {} has three links", X)
