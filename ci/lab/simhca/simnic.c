// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * An Ethernet interface for tests: `ip link add NAME type simnic`. Like a dummy one it drops what
 * it is sent, but it keeps the settings of `dcb` and `ethtool -A`. See ../README.md.
 */
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/module.h>
#include <net/dcbnl.h>
#include <net/rtnetlink.h>

struct simnic {
	u8 lossless_priorities, dcbx;
	bool rx_pause, tx_pause;
};

/* How often the settings of any interface were asked for. Root may write 0 to it. */
static unsigned int dcb_requests;
module_param(dcb_requests, uint, 0644);

static int get_pfc(struct net_device *dev, struct ieee_pfc *pfc)
{
	struct simnic *nic = netdev_priv(dev);

	dcb_requests++;
	pfc->pfc_cap = IEEE_8021QAZ_MAX_TCS;
	pfc->pfc_en = nic->lossless_priorities;
	return 0;
}

static int set_pfc(struct net_device *dev, struct ieee_pfc *pfc)
{
	struct simnic *nic = netdev_priv(dev);

	nic->lossless_priorities = pfc->pfc_en;
	return 0;
}

static u8 get_dcbx(struct net_device *dev)
{
	struct simnic *nic = netdev_priv(dev);

	return nic->dcbx ?: DCB_CAP_DCBX_HOST | DCB_CAP_DCBX_VER_IEEE;
}

static u8 set_dcbx(struct net_device *dev, u8 mode)
{
	struct simnic *nic = netdev_priv(dev);

	nic->dcbx = mode;
	return 0;
}

/* The kernel itself keeps the table of `dcb app`. */
static const struct dcbnl_rtnl_ops dcb_ops = {
	.getdcbx = get_dcbx,
	.setdcbx = set_dcbx,
	.ieee_getpfc = get_pfc,
	.ieee_setpfc = set_pfc,
};

static void get_pause(struct net_device *dev, struct ethtool_pauseparam *pause)
{
	struct simnic *nic = netdev_priv(dev);

	pause->rx_pause = nic->rx_pause;
	pause->tx_pause = nic->tx_pause;
}

static int set_pause(struct net_device *dev, struct ethtool_pauseparam *pause)
{
	struct simnic *nic = netdev_priv(dev);

	nic->rx_pause = pause->rx_pause;
	nic->tx_pause = pause->tx_pause;
	return 0;
}

static const struct ethtool_ops ethtool_ops = {
	.get_pauseparam = get_pause,
	.set_pauseparam = set_pause,
};

static netdev_tx_t drop(struct sk_buff *skb, struct net_device *dev)
{
	dev_kfree_skb(skb);
	return NETDEV_TX_OK;
}

static const struct net_device_ops netdev_ops = {
	.ndo_set_mac_address = eth_mac_addr,
	.ndo_start_xmit = drop,
};

static void setup(struct net_device *dev)
{
	ether_setup(dev);
	eth_hw_addr_random(dev);
	dev->dcbnl_ops = &dcb_ops;
	dev->ethtool_ops = &ethtool_ops;
	dev->netdev_ops = &netdev_ops;
	dev->max_mtu = ETH_MAX_MTU;
	dev->needs_free_netdev = true;
	dev->priv_flags |= IFF_LIVE_ADDR_CHANGE | IFF_NO_QUEUE;
}

static struct rtnl_link_ops link_ops = {
	.kind = "simnic",
	.priv_size = sizeof(struct simnic),
	.setup = setup,
};

static int __init simnic_init(void)
{
	return rtnl_link_register(&link_ops);
}

static void __exit simnic_exit(void)
{
	rtnl_link_unregister(&link_ops);
}

module_init(simnic_init);
module_exit(simnic_exit);
MODULE_ALIAS_RTNL_LINK("simnic");
MODULE_DESCRIPTION("Ethernet interface with DCB for tests");
MODULE_LICENSE("Dual MIT/GPL");
