package connect

import "gpuctl/cluster"

func (c *Connection) siteTests() []cluster.SiteTest { return nil }

func (c *Connection) saveTests([]cluster.TestResult) {}
